import type { JsonObject } from '../../../../../src/core/json.js';

export const BOUNDS = ['minimum', 'exclusiveMinimum', 'maximum', 'exclusiveMaximum'] as const;

/** `json` is a condition as skill.yaml has it, for what the others cannot say. */
export type Test = 'const' | 'not' | 'enum' | (typeof BOUNDS)[number] | 'json';

/** One value of a list. With `single`, its author has said that the separators in it are part of it. */
export interface Item {
  key: string;
  text: string;
  single?: boolean;
}

/** A field of the input or the output. Rules refer to its key, so it can be renamed. */
export interface Column {
  key: string;
  name: string;
  type: 'string' | 'number' | 'integer' | 'boolean' | 'choice' | 'json';
  description: string;
  required: boolean;
  choices: Item[];
  /** The rest of its schema. */
  kept: JsonObject;
}

/** What is typed, by a column's key. A value that does not fit the columns is typed whole, as `json`. */
export interface Values {
  cells: Readonly<Record<string, string>>;
  json?: string;
}

export interface Condition {
  key: string;
  /** A column's key, or `WHOLE_INPUT`. */
  column: string;
  test: Test;
  /** Only `enum` reads past the first. */
  items: Item[];
}

export interface Rule {
  key: string;
  name: string;
  conditions: Condition[];
  output: Values;
}

export interface Example {
  key: string;
  input: Values;
  output: Values;
  /** The example as it was opened, for the keys that have no control. */
  kept?: JsonObject;
}

/** A rules skill while it is being filled in. */
export interface Draft {
  id: string;
  version: string;
  description: string;
  group: string;
  inputs: Column[];
  outputs: Column[];
  rules: Rule[];
  otherwise: Values;
  examples: Example[];
  /** The manifest as it was opened, for the keys that have no control. */
  kept: JsonObject;
}

export const WHOLE_INPUT = '*';

export function emptyDraft(): Draft {
  const input = newColumn();
  return {
    id: '',
    version: '1.0.0',
    description: '',
    group: '',
    inputs: [input],
    outputs: [newColumn()],
    rules: [newRule(input)],
    otherwise: { cells: {} },
    examples: [newExample()],
    kept: {},
  };
}

/** It starts as required: a rule on a missing field would not match, and the default would answer unnoticed. */
export function newColumn(): Column {
  const kept = { type: 'string' };
  return { key: newKey(), name: '', type: 'string', description: '', required: true, choices: [newItem()], kept };
}

export function newCondition(column: Column | undefined): Condition {
  return { key: newKey(), column: column?.key ?? WHOLE_INPUT, test: testsFor(column)[0], items: [newItem()] };
}

export function newRule(column: Column | undefined): Rule {
  return { key: newKey(), name: '', conditions: [newCondition(column)], output: { cells: {} } };
}

export function newExample(): Example {
  return { key: newKey(), input: { cells: {} }, output: { cells: {} } };
}

export function newItem(text = '', single = false): Item {
  return { key: newKey(), text, single };
}

export function newKey(): string {
  return Math.random().toString(36).slice(2);
}

export function isNumeric({ type }: Pick<Column, 'type'>): boolean {
  return type === 'number' || type === 'integer';
}

export function testsFor(column: Column | undefined): [Test, ...Test[]] {
  if (!column || column.type === 'json') return ['json'];
  if (column.type === 'boolean') return ['const', 'not', 'json'];
  return ['const', 'not', 'enum', ...(isNumeric(column) ? BOUNDS : []), 'json'];
}

/** The texts that a field takes, where they can be listed. */
export function choicesOf({ type, choices, kept }: Column): string[] | undefined {
  if (type === 'boolean') return ['true', 'false'];
  if (type === 'choice') return [...new Set(choices.map(({ text }) => text.trim()).filter(Boolean))];
  return isNumeric({ type }) && Array.isArray(kept.enum) ? kept.enum.map((one) => JSON.stringify(one)) : undefined;
}

export function matchesAll({ kept: { rules } }: Pick<Draft, 'kept'>): boolean {
  return (rules as JsonObject | undefined)?.match === 'all';
}
