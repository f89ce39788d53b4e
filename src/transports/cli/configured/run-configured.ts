import { isDeepStrictEqual } from 'node:util';
import { SkillError } from '../../../core/errors.js';
import type { JsonObject } from '../../../core/json.js';
import { type Command, findNamed } from '../../../extensions/chat/commands/command.js';
import { interpretWords, route } from '../../../extensions/chat/commands/interpret.js';
import type { CommandCall } from '../../../extensions/chat/commands/interpretation.js';
import { notesOn, renderOutput } from '../../../extensions/chat/commands/render.js';
import { shellWords } from '../../../extensions/chat/commands/words.js';
import type { Runtime } from '../../../runtime/runtime.js';
import { Invocation } from '../invocation.js';
import { callAttended, storeNamed } from '../typed-call.js';
import { UsageError } from '../usage.js';

const TERMINAL = { prefix: 'skillyard ', chat: false };
const OWN_FLAGS = 'It also takes --dir <project>, --json and --idempotency-key <key>.';
/** Four times the default limit of an output: what goes to a pipe is not to be cut for being long. */
const MAX_CHARS = 64 * 1024 * 1024;

/** `words` starts with the command's name. `tail` is the "--" and what follows it. */
export async function runConfigured({ command }: Invocation, words: string[], tail: string[]): Promise<void> {
  if (words.includes('--verbose')) command.setOptionValue('verbose', true);
  const invocation = new Invocation(command);
  await invocation.withRuntime(async (runtime) => {
    const menu = await runtime.commands.menu(invocation.caller);
    const chosen = route(menu, shellWords(words)).command;
    const hasVerbose = findNamed(chosen?.parameters ?? [], 'verbose') !== undefined;
    const own = words
      .filter((word) => hasVerbose || word !== '--verbose')
      .map((word) => (word === '-h' ? '--help' : word));
    const meaning = interpretWords(menu, shellWords([...own, ...tail]), TERMINAL);
    if (meaning.kind === 'call') {
      const input = await storeFiles(invocation, runtime, chosen, meaning.input);
      return call(invocation, runtime, { ...meaning, input });
    }
    if (meaning.kind !== 'text') throw new UsageError('cli-config.yaml has just changed. Try again.');
    if (meaning.unavailable) throw new SkillError('SKILL_UNAVAILABLE', meaning.text);
    if (meaning.failed) throw new UsageError(meaning.text);
    invocation.terminal.text(chosen ? `${meaning.text}\n\n${OWN_FLAGS}` : meaning.text);
  });
}

async function call(invocation: Invocation, runtime: Runtime, { skill, input, template }: CommandCall): Promise<void> {
  const { caller, command, terminal } = invocation;
  const idempotencyKey = command.getOptionValue('idempotencyKey') as string | undefined;
  const result = await callAttended(invocation, runtime, { skill, input, caller, idempotencyKey });
  for (const note of notesOn(result)) terminal.note(note);
  if (result.ok) return terminal.result(result, () => renderOutput(result.output, template, MAX_CHARS));
  terminal.failure(result);
  invocation.markFailed();
}

/** Only what the person typed can name a path: a default in the file cannot. */
async function storeFiles(
  invocation: Invocation,
  runtime: Runtime,
  command: Command | undefined,
  input: JsonObject,
): Promise<JsonObject> {
  const stored = { ...input };
  for (const { field, takesFiles, own } of command?.parameters ?? []) {
    const value = input[field];
    if (takesFiles && value !== undefined && !isDeepStrictEqual(value, own.default))
      stored[field] = await storeNamed(invocation, runtime, value);
  }
  return stored;
}
