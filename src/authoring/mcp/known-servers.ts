import type { Wanted } from './wanted.js';

export interface Needs {
  /** Defaults for its variables. They may name `${folders.data}`. */
  env?: Record<string, string>;
  programs?: string[];
}

/** What widely used servers need, and no argument shows, because they expect to run unconfined. */
const NEEDS = new Map<string, Needs>([
  // By default it writes beside its own code, which is read-only here.
  ['@modelcontextprotocol/server-memory', { env: { MEMORY_FILE_PATH: '${folders.data}/memory.jsonl' } }],
  ['mcp-server-git', { programs: ['git'] }],
]);

export function needsOf({ source }: Wanted): Needs {
  return ('name' in source && NEEDS.get(source.name)) || {};
}
