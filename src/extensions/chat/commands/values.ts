import { type Json, textOf } from '../../../core/json.js';
import { nearest } from '../../../core/nearest.js';
import { HIGHEST_DEPTH } from '../../../schema/parse-json.js';
import { nestsDeeper, show, showAll, significantDigits, TYPE_TESTS } from '../../../schema/values.js';
import { isList, type Parameter, UsageFault } from './command.js';

const WANTED: Record<string, string> = {
  number: 'a number',
  integer: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a JSON object',
};

/** Gives typed words the type of their parameter. What does not fit the schema stays text, for the call path to judge. */
export function valueOf(parameter: Parameter, texts: string[]): Json {
  const [first = ''] = texts;
  const { types, itemTypes } = parameter;
  if (texts.length > 1 && !types.includes('array')) {
    throw new UsageFault(`${labelOf(parameter)} takes one value, but was given ${showAll(texts)}.`);
  }
  if (texts.length === 1 && !isList(parameter)) return admit(parameter, read(first, types, parameter.choices));
  const whole = texts.length === 1 ? readJson(first) : undefined;
  const items = Array.isArray(whole) ? whole : texts.map((text) => read(text, itemTypes, parameter.choices));
  return admit(parameter, items);
}

export function readBoolean(text: string): boolean | undefined {
  if (/^(true|yes|on)$/i.test(text)) return true;
  return /^(false|no|off)$/i.test(text) ? false : undefined;
}

export function labelOf({ name, positional }: Parameter): string {
  return positional ? `<${name}>` : `--${name}`;
}

function read(text: string, types: string[], choices: Json[]): Json {
  const alike = choices.filter((choice) => loosely(textOf(choice)) === loosely(text));
  if (alike.length === 1) return alike[0] as Json;
  if (types.includes('string')) return text;
  const plain = text.normalize('NFKC').trim();
  const readings = [readBoolean(plain), readNumber(plain), readJson(text)];
  return readings.find((value) => value !== undefined && types.some((type) => TYPE_TESTS[type]?.(value))) ?? text;
}

function loosely(text: string): string {
  return text.normalize('NFKC').toLowerCase();
}

/** Only where no digit is lost. `1,000` is one or a thousand, and so is neither. */
function readNumber(text: string): number | undefined {
  const written = text.replace(/^[−–]/, '-');
  if (written.length > 400 || !/^[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?$/i.test(written)) return undefined;
  const number = Number(written) || 0;
  const exact = significantDigits(written) === significantDigits(String(number));
  return exact && Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : undefined;
}

function readJson(text: string): Json | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined;
  try {
    const value = JSON.parse(text.includes('"') ? text : text.replace(/[“”]/g, '"')) as Json;
    // A deeper value stays text, since a chat job could not be stored with it.
    return nestsDeeper(value, HIGHEST_DEPTH) ? undefined : value;
  } catch {
    return undefined;
  }
}

function admit(parameter: Parameter, value: Json): Json {
  const { type, choices } = parameter.own;
  if (type && !TYPE_TESTS[type]?.(value)) {
    throw new UsageFault(`${labelOf(parameter)} takes ${WANTED[type] ?? 'text'}, not ${show(value)}.`);
  }
  if (!choices) return value;
  for (const item of Array.isArray(value) ? value : [value]) {
    if (choices.includes(item)) continue;
    const [near] = typeof item === 'string' ? nearest(item, choices.map(textOf)) : [];
    const advice = near === undefined ? '' : ` Did you mean ${near}?`;
    throw new UsageFault(`${labelOf(parameter)} is one of ${showAll(choices)}, not ${show(item)}.${advice}`);
  }
  return value;
}
