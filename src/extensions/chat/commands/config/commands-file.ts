import { readProjectFile } from '../../../../config/project-file.js';
import type { Finding, KeyPath } from '../../../../config/yaml/finding.js';
import type { Json, JsonObject } from '../../../../core/json.js';
import type { Problem } from '../../../../core/problem.js';
import type { WrittenArgument } from './commands-schema.js';

export const COMMANDS_FILE = 'cli-config.yaml';
const SOURCE = { name: COMMANDS_FILE, spellings: /^cli[-_]?config\.ya?ml$/i, holds: 'Commands', maxBytes: 1024 * 1024 };

export interface CommandsFile {
  /** Absent when the file has an error. */
  content?: CommandsContent;
  bytes?: Buffer | undefined;
  problems: Problem[];
}

export interface CommandsContent {
  definitions: Definition[];
  groups: ReadonlyMap<string, string>;
}

/** A command as the file has it. */
export interface Definition {
  name: string;
  description: string | undefined;
  skill: string;
  listed: Argument[];
  otherFields: boolean;
  fixed: JsonObject;
  /** `YamlFile.typedAt` of `fixed`. */
  typed: Json;
  reply: string | undefined;
  path: KeyPath;
  locate: (finding: Finding) => Problem;
}

export interface Argument extends WrittenArgument {
  positional: boolean;
  rest: boolean;
  /** `YamlFile.typedAt` of the argument. */
  typed: Json;
  path: KeyPath;
}

export const NO_COMMANDS: CommandsContent = { definitions: [], groups: new Map() };

export async function readCommandsFile(dir: string, inForce?: Buffer): Promise<CommandsFile> {
  const { checked, bytes, problem } = await readProjectFile(
    dir,
    SOURCE,
    async (bytes) => (await import('./check-commands.js')).checkCommands(COMMANDS_FILE, bytes),
    inForce,
  );
  if (problem) return { problems: [problem] };
  return checked ? { ...checked, bytes } : { content: NO_COMMANDS, problems: [] };
}
