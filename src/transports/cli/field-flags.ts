import type { Json, JsonObject } from '../../core/json.js';
import { foldName } from '../../core/nearest.js';
import type { Field } from '../../extensions/chat/commands/fields.js';
import { UsageError } from './usage.js';

type FlagValue = string | boolean;

/**
 * Turns `--city Oslo --days=3 --metric` into input. The schema decides only the shape: values stay text, and the
 * runtime converts them as it does a model's.
 */
export function readFieldFlags(words: readonly string[], fields: readonly Field[]): JsonObject {
  const given = new Map<string, FlagValue[]>();
  for (const flag of splitFlags(words)) {
    const [name, value] = interpret(flag, fields);
    const values = given.get(name) ?? [];
    values.push(value);
    given.set(name, values);
  }
  return Object.fromEntries([...given].map(([name, values]) => [name, combine(values, findField(name, fields))]));
}

/** The field of that very name, else the only one that differs just in letter case, `-` or `_`. */
function findField(name: string, fields: readonly Field[]): Field | undefined {
  const near = fields.filter((field) => foldName(field.name) === foldName(name));
  return near.length === 1 ? near[0] : near.find((field) => field.name === name);
}

interface Flag {
  name: string;
  value: string | undefined;
}

function splitFlags(words: readonly string[]): Flag[] {
  const flags: Flag[] = [];
  for (const word of words) {
    const [, name, value] = /^--([^=]+)(?:=(.*))?$/s.exec(word) ?? [];
    const last = flags.at(-1);
    if (name !== undefined) flags.push({ name, value });
    else if (last && last.value === undefined) last.value = word;
    else throw new UsageError(`"${word}" belongs to no flag. Write --FIELD VALUE, and quote a value that has spaces.`);
  }
  return flags;
}

function interpret({ name, value }: Flag, fields: readonly Field[]): [string, FlagValue] {
  const field = findField(name, fields);
  if (value !== undefined) return [field?.name ?? name, value];
  if (!field) {
    const negated = name.startsWith('no-') ? findField(name.slice(3), fields) : undefined;
    return negated && takes(negated, 'boolean') ? [negated.name, false] : [name, true];
  }
  if (takes(field, 'boolean')) return [field.name, true];
  throw new UsageError(`--${name} needs a value. Write one that starts with two dashes as --${name}=VALUE.`);
}

function combine(values: FlagValue[], field: Field | undefined): Json {
  const [only] = values;
  if (values.length === 1 && only !== undefined) {
    const listOnly = field?.types.length === 1 && field.types[0] === 'array';
    return listOnly && !isJsonArray(only) ? values : only;
  }
  if (!field || takes(field, 'array')) return values;
  throw new UsageError(`--${field.name} takes one value, but was given ${values.length}.`);
}

function takes({ types }: Field, type: string): boolean {
  return types.length === 0 || types.includes(type);
}

function isJsonArray(value: FlagValue): boolean {
  try {
    return Array.isArray(JSON.parse(String(value)));
  } catch {
    return false;
  }
}
