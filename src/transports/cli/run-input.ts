import { isObject, type Json } from '../../core/json.js';
import { findNamed } from '../../extensions/chat/commands/command.js';
import { type Field, fieldsOf } from '../../extensions/chat/commands/fields.js';
import type { Runtime } from '../../runtime/runtime.js';
import { readFieldFlags } from './field-flags.js';
import type { Invocation } from './invocation.js';
import { readJsonOption } from './json-option.js';
import { storeNamed } from './typed-call.js';
import { UsageError } from './usage.js';

/** A field of one of these names, such as a ticket's priority, is as likely to be meant as the flag. */
const AMBIGUOUS = new Set(['priority', 'session-id', 'async']);

interface RunArguments {
  ref: string;
  /** The value of --input. */
  json: string | undefined;
  /** What is left of the command line without the built-in flags. */
  words: string[];
}

/** The input of `run`: field flags, laid over --input. */
export async function readRunInput(
  invocation: Invocation,
  runtime: Runtime,
  { ref, json, words }: RunArguments,
): Promise<Json> {
  await runtime.skills.whenRead(ref);
  // An unknown or broken skill has no fields, and the call says what is wrong with it.
  const manifest = runtime.skills.find(invocation.caller, ref)?.manifest;
  const fields = fieldsOf(manifest?.input_schema ?? {});
  const flags = readFieldFlags(words, fields);
  const base = await readJsonOption('--input', json ?? '', runtime.settings.limits.input_bytes);
  if (base !== undefined && !isObject(base)) return base;
  // Nothing in the JSON of --input can name a path, since a model may have written it.
  for (const { name, takesFiles } of fields) {
    if (takesFiles && Object.hasOwn(flags, name))
      flags[name] = await storeNamed(invocation, runtime, flags[name] as Json);
  }
  const input = { ...base, ...flags };
  const given = Object.keys(input).map((name) => ({ name }));
  const unset = fields.filter(({ name }) => !findNamed(given, name));
  checkClashes(invocation, unset, manifest?.side_effect === true);
  return input;
}

function checkClashes({ command, terminal }: Invocation, unset: Field[], hasEffects: boolean): void {
  for (const option of command.options) {
    const name = option.name();
    if (command.getOptionValue(option.attributeName()) === undefined) continue;
    const field = findNamed(unset, name)?.name;
    if (field === undefined) continue;
    if (hasEffects && AMBIGUOUS.has(name)) {
      throw new UsageError(
        `--${name} is a flag of "run", and the skill has a field "${field}", so nothing ran. Give that field inside the JSON of --input, as null to leave it out.`,
      );
    }
    const message = `--${name} is a flag of "run", so it did not set the field "${field}". Give that field inside the JSON of --input.`;
    terminal.log({ level: 'warn', message });
  }
}
