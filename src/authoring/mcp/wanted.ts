import type { Package } from '../../core/mcp-tool.js';

export interface Folder {
  path: string;
  access: 'read' | 'write';
}

/** A client that the operator has registered with a server's OAuth provider. */
export interface KnownClient {
  id?: string | undefined;
  secret?: string | undefined;
  /** The stored secret that holds `secret`. */
  secretName?: string | undefined;
  scopes?: string[] | undefined;
}

/** A server as the command line or a client's config file gives it, with its paths and credentials still in place. */
export interface Wanted {
  source: Package | { exec: string } | { url: string; transport?: 'sse' | undefined };
  /** Its key in a config file. */
  name?: string | undefined;
  /** What its relative paths start from. */
  base: string;
  cwd?: string | undefined;
  command?: string | undefined;
  with?: string[];
  args: string[];
  env: Record<string, string>;
  headers: Record<string, string>;
  client?: KnownClient;
  /** Values that came from a variable with a credential's name, by that name. */
  credentials?: Map<string, string>;
  onlyTools?: string[] | undefined;
  notTools?: string[] | undefined;
  timeoutMs?: number | undefined;
  /** What the config file itself allows it. */
  allowed?: { hosts: string[]; folders: Folder[] };
  /** What the import leaves out or changes, for the user to read. */
  notes: string[];
}

/** The server is of a form that Skillyard does not run. The message says what to do instead. */
export class LeftOut extends Error {}
