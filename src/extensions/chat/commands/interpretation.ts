import type { JsonObject } from '../../../core/json.js';

/** What a typed line means for one caller. Texts are plain: escaping and cutting them is for the door. */
export type Interpretation =
  | CommandCall
  /** Help, or with `failed` a usage error. With `unavailable` too, the fault is the project's. Nothing is to run. */
  | { kind: 'text'; text: string; failed: boolean; unavailable?: true }
  /** Chat's own `status [CALL_ID]`. */
  | { kind: 'status'; callId: string | undefined }
  /** The first word is no command that this caller has. `text` says so, with near matches. */
  | { kind: 'unknown'; word: string; text: string };

/** Plain JSON, since a stored chat job keeps it. */
export interface CommandCall {
  kind: 'call';
  /** Its full name, as `jira create`. */
  command: string;
  /** `id` or `id@range`. */
  skill: string;
  input: JsonObject;
  /** For `renderResult`. */
  template?: string;
}

/** A command that can be run. A group of subcommands has no listing of its own. */
export interface CommandListing {
  /** Its full name, as `jira create`. */
  name: string;
  /** One line. */
  description: string;
  /** What follows the name, as `<from> <to> [--amount <number>]`. */
  usage: string;
  skill: string;
}
