/** `trigger` is an event or a schedule. */
export type Door = 'cli' | 'library' | 'http' | 'mcp' | 'chat' | 'trigger';

/** Where a chat command was typed, by the platform's own ids. */
export interface ChatOrigin {
  platform: string;
  user: string;
  channel: string;
}

/** Plain JSON, since a stored call keeps its caller. */
export interface Caller {
  id: string;
  roles: readonly string[];
  door: Door;
  tenant?: string;
  chat?: ChatOrigin;
  anonymous?: boolean;
  /** Tells one anonymous caller from another. */
  session?: string;
  /** May list and call every skill without a role, and do nothing more. */
  unrestricted?: boolean;
}

/** Whose a thing is. Keys, caches, files, user secrets, processes and the call log all go by it. */
export type Owner = string & { readonly __brand: 'Owner' };

/** No id, tenant or session may hold a control character, so the parts of an owner cannot run together. */
const SEPARATOR = '\x1f';

/** A caller is its id and its tenant. An anonymous one is told apart by its session, where it gives one. */
export function ownerOf({ id, tenant, session }: Pick<Caller, 'id' | 'tenant' | 'session'>): Owner {
  if (session !== undefined) return [id, tenant ?? '', session].join(SEPARATOR) as Owner;
  return (tenant === undefined ? id : id + SEPARATOR + tenant) as Owner;
}

/** The person at the terminal, or the program that opened the project. */
export function operator(door: Door): Caller {
  return { id: 'operator', roles: ['admin'], door };
}

/** For a chat user whom the settings give no id. No token may name one. */
export function chatUserId(platform: string, user: string): string {
  return `chat:${platform}:${user}`;
}

export function isChatUserId(id: string): boolean {
  return id.startsWith('chat:');
}

/** A model on this machine: it may list and call, and nothing more. Roles narrow which skills. */
export function localModel(door: Door, roles: readonly string[] = []): Caller {
  const narrowing = roles.filter((role) => role !== 'admin');
  return { id: 'local', roles: narrowing, door, unrestricted: roles.length === 0 || roles.includes('admin') };
}
