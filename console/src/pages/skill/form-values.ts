import type { Json } from '../../../../src/core/json.js';
import { parseJson } from '../../parse-json.js';
import { readNumber } from '../../read-number.js';
import { t } from '../../words.js';
import { type FormField, objectOf } from './form-fields.js';

/** What is typed, in the shape of the form. It may have been kept from before the schema changed, so no shape is assumed. */
export type Typed = string | undefined | Typed[] | { [name: string]: Typed };

export type FieldPath = (string | number)[];

export class FieldError extends Error {
  constructor(
    readonly path: FieldPath,
    cause: Error,
  ) {
    super(cause.message, { cause });
  }
}

export function textIn(typed: Typed): string {
  return typeof typed === 'string' ? typed : '';
}

export function itemsIn(typed: Typed): Typed[] {
  return Array.isArray(typed) ? typed : [];
}

export function partIn(typed: Typed, name: string): Typed {
  return Object.hasOwn(objectOf(typed), name) ? objectOf(typed)[name] : undefined;
}

/** As the server's messages name it: `parts[0].size`. */
export function nameOf(path: FieldPath): string {
  return path.map((step, at) => (typeof step === 'number' ? `[${step}]` : at > 0 ? `.${step}` : step)).join('');
}

export function changeAt(typed: Typed, [step, ...rest]: FieldPath, change: (last: Typed) => Typed): Typed {
  if (step === undefined) return change(typed);
  if (typeof step === 'string') return { ...objectOf(typed), [step]: changeAt(partIn(typed, step), rest, change) };
  return itemsIn(typed).map((item, at) => (at === step ? changeAt(item, rest, change) : item));
}

/** An empty field is left out if it may be. The server checks the rest, so the form shows its real errors. */
export function toInput(field: FormField, typed: Typed, path: FieldPath = []): Json | undefined {
  const { control, children, required } = field;
  if (!isFilled(field, typed)) {
    if (!required) return undefined;
    if (field.nullable && path.length > 0) return null;
    if (control === 'text') return '';
    if (children.length === 0) return undefined;
  }
  if (control === 'group') {
    const parts = children.map((child) => [
      child.name,
      toInput(child, partIn(typed, child.name), [...path, child.name]),
    ]);
    return Object.fromEntries(parts.filter(([, value]) => value !== undefined));
  }
  if (children[0]) {
    const [item] = children;
    return itemsIn(typed).map((one, at) => toInput(item, one, [...path, at]) ?? null);
  }
  try {
    return read(field, textIn(typed), nameOf(path));
  } catch (error) {
    throw new FieldError(path, error as Error);
  }
}

/** Gives nothing where the form could not hold this input exactly. */
export function toTyped(form: FormField, input: Json): Typed {
  const typed = write(form, input);
  return canonical(attempt(() => toInput(form, typed))) === canonical(input) ? typed : undefined;
}

function read({ control, types }: FormField, text: string, name: string): Json {
  if (control === 'text' || control === 'file') return text;
  if (control === 'number') return readNumber(text, name, { whole: !types.includes('number') });
  if (control !== 'loose') return parseJson(text, name);

  const takes = (type: string): boolean => types.length === 0 || types.includes(type);
  if ((/^\s*\[/.test(text) && takes('array')) || (/^\s*\{/.test(text) && takes('object'))) return parseJson(text, name);
  const value = attempt(() => parseJson(text, name));
  if (value === undefined || typeof value === 'object') return text;
  // A number that would not read the same, such as the version 1.10, stays text.
  if (typeof value === 'number' && takes('string') && String(value) !== text.trim()) return text;
  return takes(typeof value) || (Number.isInteger(value) && takes('integer')) ? value : text;
}

function write(field: FormField, value: Json | undefined): Typed {
  const { control, children, choices } = field;
  if (value === undefined || (value === null && control !== 'json' && control !== 'choice')) return undefined;
  if (control === 'group') {
    const given = new Map(Object.entries(objectOf(value)));
    return Object.fromEntries(children.map((child) => [child.name, write(child, given.get(child.name))]));
  }
  const [item] = children;
  if (item) return Array.isArray(value) ? value.map((one) => write(item, one) ?? '') : undefined;
  const json = JSON.stringify(value);
  if (control === 'choice') return choices.some((choice) => JSON.stringify(choice) === json) ? json : undefined;
  return typeof value === 'string' && attempt(() => read(field, value, t('Input'))) === value ? value : json;
}

function isFilled({ control, children }: FormField, typed: Typed): boolean {
  if (control === 'group') return children.some((child) => isFilled(child, partIn(typed, child.name)));
  if (children.length > 0) return itemsIn(typed).length > 0;
  return (control === 'text' ? textIn(typed) : textIn(typed).trim()) !== '';
}

function attempt(work: () => Json | undefined): Json | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function canonical(value: Json | undefined): string {
  return JSON.stringify(value, (_key, part: Json) =>
    objectOf(part) === part ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part,
  );
}
