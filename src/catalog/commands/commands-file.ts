import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../skill/errors.js';
import type { JsonObject } from '../../skill/json.js';
import type { Problem } from '../../skill/problem.js';
import { readBounded } from '../read-bounded.js';
import { type Finding, type KeyPath, problemIn } from '../yaml/finding.js';
import type { WrittenArgument } from './commands-schema.js';

export const COMMANDS_FILE = 'cli-config.yaml';
const MAX_BYTES = 1024 * 1024;

export interface CommandsFile {
  /** Absent when the file has an error. */
  content?: CommandsContent;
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
  reply: string | undefined;
  path: KeyPath;
  locate: (finding: Finding) => Problem;
}

export interface Argument extends WrittenArgument {
  positional: boolean;
  rest: boolean;
  /** Its default and its choices, as they were typed. */
  sources: { default: string | undefined; choices: (string | undefined)[] };
  path: KeyPath;
}

export const NO_COMMANDS: CommandsContent = { definitions: [], groups: new Map() };

/** Without the file, this loads no parser. */
export async function readCommandsFile(dir: string): Promise<CommandsFile> {
  const refuse = (file: string, message: string, fix: string): CommandsFile => ({
    problems: [problemIn(file, { message, fix })],
  });
  try {
    const names = readdirSync(dir).filter((name) => /^cli[-_]?config\.ya?ml$/i.test(name));
    if (names[0] === undefined) return { content: NO_COMMANDS, problems: [] };
    if (!names.includes(COMMANDS_FILE)) {
      return refuse(names[0], `Commands are read only from ${COMMANDS_FILE}.`, 'Rename the file.');
    }
    const bytes = readBounded(join(dir, COMMANDS_FILE), MAX_BYTES, 'the limit');
    const { checkCommands } = await import('./check-commands.js');
    return checkCommands(COMMANDS_FILE, bytes);
  } catch (error) {
    return refuse(COMMANDS_FILE, `The file cannot be read: ${messageOf(error)}.`, 'Check the folder and the file.');
  }
}
