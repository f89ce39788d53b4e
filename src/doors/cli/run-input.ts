import type { Runtime } from '../../runtime.js';
import { isObject, type Json } from '../../skill/json.js';
import { readFieldFlags } from './field-flags.js';
import { type Field, fieldsOf } from './fields.js';
import type { Invocation } from './invocation.js';
import { readJsonOption } from './json-option.js';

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

/** Only a flag that the person typed can name a path. Nothing in the JSON of --input does, since a model may have written it. */
async function storeNamed(invocation: Invocation, runtime: Runtime, value: Json): Promise<Json> {
  if (Array.isArray(value)) {
    const stored: Json[] = [];
    for (const item of value) stored.push(await storeNamed(invocation, runtime, item));
    return stored;
  }
  if (typeof value !== 'string' || !value.startsWith('@')) return value;
  const { storeFile } = await import('./store-file.js');
  const reuse = invocation.command.getOptionValue('idempotencyKey') !== undefined;
  return (await storeFile(runtime, invocation.caller, value.slice(1), { reuse })).ref;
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
