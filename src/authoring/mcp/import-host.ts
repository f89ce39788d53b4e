import type { Caller } from '../../core/caller.js';
import type { CallResult } from '../../core/result.js';
import type { Project } from '../../sandbox/folders/protected-paths.js';
import type { Secrets } from '../../secrets/secrets.js';
import type { Folder } from './wanted.js';

export interface ImportOptions {
  args?: string[];
  command?: string;
  with?: string[];
  /** Each is `NAME=value`. */
  env?: string[];
  /** Each is `Name: value`. */
  header?: string[];
  /** Each is `NAME`, or `VARIABLE=NAME` where the two differ. */
  secret?: string[];
  /** Variables, headers and options whose values only look like credentials. */
  plain?: string[];
  host?: string[];
  /** Each is `PATH`, `PATH:read` or `PATH:write`. */
  folder?: string[];
  program?: string[];
  /** In megabytes. */
  memory?: number;
  data?: boolean;
  scratch?: boolean;
  oauth?: boolean;
  clientId?: string;
  /** The name of a stored secret. */
  clientSecret?: string;
  redirectUrl?: string;
  server?: string[];
  tool?: string[];
  prefix?: string;
  yes?: boolean;
  dryRun?: boolean;
}

/** What the import needs of the command that runs it. */
export interface ImportHost {
  caller: Caller;
  /** Opens the project in `dir`, grants `secrets` to a skill there, calls it, and closes the project. */
  callIn(dir: string, skill: string, secrets: Map<string, string>): Promise<CallResult>;
  /** Opens the project that is imported into. */
  withSecrets<Value>(work: (secrets: Secrets) => Promise<Value>): Promise<Value>;
  note(text: string): void;
  /** Absent where nobody is there to answer. */
  person?:
    | {
        agrees(question: string): Promise<boolean>;
        askLine(question: string): Promise<string>;
        hasQuit(error: unknown): boolean;
      }
    | undefined;
}

export interface Import {
  project: Project;
  options: ImportOptions;
  host: ImportHost;
}

export interface ImportedSkill {
  id: string;
  tool: string;
  folder: string;
  /** `kept`: it was edited, and is left as it is. */
  status: 'created' | 'updated' | 'unchanged' | 'kept';
  /** How the server's description and schemas differ from those that the skill had, as a unified diff. */
  difference?: string;
}

export interface ServerReport {
  prefix: string;
  /** A package with its exact version, a program, or a URL without its credentials. */
  package: string;
  secrets: string[];
  /** Those of `secrets` that the import has a value for, and grants. */
  stored: string[];
  hosts: string[];
  folders: Folder[];
  data: boolean;
  /** The options that would give what was proposed, and not accepted. */
  declined: string[];
  notes: string[];
  skills: ImportedSkill[];
  skipped: { tool: string; reason: string }[];
  /** The folders of tools that the server no longer has. */
  dropped: string[];
}
