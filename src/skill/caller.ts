export type Door = 'cli' | 'library' | 'http' | 'mcp';

export interface Caller {
  /** Keys, sessions, caches and the call log are scoped to this. */
  id: string;
  roles: readonly string[];
  door: Door;
  anonymous?: boolean;
}

/** The person at the terminal, or the program that opened the project. */
export function operator(door: Door): Caller {
  return { id: 'operator', roles: ['admin'], door };
}

/** A model on this machine: it may list and call, and nothing more. */
export function localModel(door: Door): Caller {
  return { id: 'local', roles: [], door };
}
