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
  /** The API token that it came with. Null for a bearer token that the project did not make, and cannot revoke. */
  tokenId?: string | null;
  anonymous?: boolean;
  /** Tells one anonymous caller from another. */
  session?: string;
  /** May list and call every skill without a role, and do nothing more. */
  unrestricted?: boolean;
}

/**
 * The identity that owns stored things. Keys, caches, files, user secrets, processes and the call log are scoped by it.
 */
export type Owner = string & { readonly __brand: 'Owner' };

/** No id, tenant or session may hold a control character, so the parts of an owner cannot run together. */
export const SEPARATOR = '\x1f';
const MAX_SESSION_CHARS = 255;

/** A caller is its id and its tenant. An anonymous one is told apart by its session, where it gives one. */
export function ownerOf({ id, tenant, session }: Pick<Caller, 'id' | 'tenant' | 'session'>): Owner {
  if (session !== undefined) return [id, tenant ?? '', session].join(SEPARATOR) as Owner;
  return (tenant ? id + SEPARATOR + tenant : id) as Owner;
}

/** What may be shown of an owner. A session is left out, since whoever knows it can pass for its caller. */
export function nameOf(owner: string): { id: string; tenant?: string } {
  const [id = '', tenant] = owner.split(SEPARATOR);
  return tenant ? { id, tenant } : { id };
}

/** An owner for people to read. */
export function describeOwner(owner: string): string {
  const { id, tenant } = nameOf(owner);
  return tenant ? `${id} (${tenant})` : id;
}

/**
 * The owner of data from before tenants were recorded, when the id is used in several tenants. It matches no caller.
 */
export function unassigned(id: string): Owner {
  return (id + SEPARATOR) as Owner;
}

/** The caller's owner, and those under which it may have stored things before tenants were recorded. */
export function possibleOwners(caller: Caller): string[] {
  return [ownerOf(caller), caller.id, unassigned(caller.id)];
}

/** Whether a text may be part of an owner. SQL text can hold neither a NUL nor half a surrogate pair. */
export function isPrintable(text: string): boolean {
  return !/[\p{Cc}\p{Cs}]/u.test(text);
}

/** Gives an anonymous caller its session. A call with an unfit session id is refused later, on its path. */
export function inSession(caller: Caller, session: unknown): Caller {
  if (!caller.anonymous || typeof session !== 'string' || session === caller.session) return caller;
  return session && session.length <= MAX_SESSION_CHARS && isPrintable(session) ? { ...caller, session } : caller;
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
