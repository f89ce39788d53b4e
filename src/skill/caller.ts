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
  /** Keys, sessions, caches, files and the call log are scoped to this. */
  id: string;
  roles: readonly string[];
  door: Door;
  tenant?: string;
  chat?: ChatOrigin;
  anonymous?: boolean;
  /** May list and call every skill without a role, and do nothing more. */
  unrestricted?: boolean;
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
