import { existsSync } from 'node:fs';
import type { Wanted } from './wanted.js';

export interface Needs {
  /** Defaults for its variables. They may name `${folders.data}`. */
  env?: Record<string, string>;
  programs?: string[];
  memoryMb?: number;
}

/** Playwright keeps its own browsers in the home folder, which a server does not get. */
const CHROMIUM = ['/usr/bin/chromium', '/usr/bin/chromium-browser'].find((path) => existsSync(path));

const PLAYWRIGHT = {
  PLAYWRIGHT_MCP_HEADLESS: 'true',
  PLAYWRIGHT_MCP_ISOLATED: 'true',
  // Chromium cannot set up its own sandbox inside ours.
  PLAYWRIGHT_MCP_SANDBOX: 'false',
  // Its zygote and its GPU process need /proc.
  CHROME_EXTRA_FLAGS: '--no-zygote --disable-gpu --in-process-gpu',
  ...(CHROMIUM && { PLAYWRIGHT_MCP_EXECUTABLE_PATH: CHROMIUM }),
};

/** What widely used servers need, and no argument shows, because they expect to run unconfined. */
const NEEDS = new Map<string, Needs>([
  // By default it writes beside its own code, which is read-only here.
  ['@modelcontextprotocol/server-memory', { env: { MEMORY_FILE_PATH: '${folders.data}/memory.jsonl' } }],
  ['mcp-server-git', { programs: ['git'] }],
  ['@playwright/mcp', { env: PLAYWRIGHT, memoryMb: 1024 }],
]);

export function needsOf({ source }: Wanted): Needs {
  return ('name' in source && NEEDS.get(source.name)) || {};
}
