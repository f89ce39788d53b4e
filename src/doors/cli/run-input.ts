import type { Runtime } from '../../runtime.js';
import { type Field, fieldsOf } from '../../skill/commands/fields.js';
import { isObject, type Json } from '../../skill/json.js';
import { readFieldFlags } from './field-flags.js';
import type { Invocation } from './invocation.js';
import { readJsonOption } from './json-option.js';
import { storeNamed } from './typed-call.js';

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
  // An unknown or broken skill has no fields, and the call says what is wrong with it.
  const fields = fieldsOf(runtime.skills.find(invocation.caller, ref)?.manifest.input_schema ?? {});
  const flags = readFieldFlags(words, fields);
  const base = await readJsonOption('--input', json ?? '', runtime.settings.limits.input_bytes);
  if (base !== undefined && !isObject(base)) return base;
  // Nothing in the JSON of --input can name a path, since a model may have written it.
  for (const { name, takesFiles } of fields) {
    if (takesFiles && Object.hasOwn(flags, name))
      flags[name] = await storeNamed(invocation, runtime, flags[name] as Json);
  }
  const input = { ...base, ...flags };
  warnOfClashes(
    invocation,
    fields.filter(({ name }) => !Object.hasOwn(input, name)),
  );
  return input;
}

function warnOfClashes({ command, terminal }: Invocation, unset: Field[]): void {
  for (const option of command.options) {
    const name = option.name();
    if (command.getOptionValue(option.attributeName()) === undefined) continue;
    if (!unset.some((field) => field.name === name)) continue;
    const message = `--${name} is a flag of "run", so it did not set the field "${name}". Give that field inside the JSON of --input.`;
    terminal.log({ level: 'warn', message });
  }
}
