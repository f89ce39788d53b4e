import type { Json, JsonObject } from '../../../../src/core/json.js';
import { parseJson } from '../../parse-json.js';
import { t } from '../../words.js';

export type Test = 'const' | 'not' | 'enum' | 'minimum' | 'exclusiveMinimum' | 'maximum' | 'exclusiveMaximum';

/** A field of the input or the output. Rules refer to its key, so it can be renamed. */
export interface Column {
  key: string;
  name: string;
  type: 'string' | 'number' | 'boolean';
  description: string;
}

/** What is typed, by a column's key. */
export type Cells = Readonly<Record<string, string>>;

export interface Condition {
  key: string;
  column: string;
  test: Test;
  value: string;
}

export interface Rule {
  key: string;
  conditions: Condition[];
  output: Cells;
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
  otherwise: Cells;
  examples: { key: string; cells: Cells }[];
}

export function emptyDraft(): Draft {
  const input = newColumn();
  const about = { id: '', version: '1.0.0', description: '', group: '' };
  return {
    ...about,
    inputs: [input],
    outputs: [newColumn()],
    rules: [newRule(input)],
    otherwise: {},
    examples: [newExample()],
  };
}

export function newColumn(): Column {
  return { key: newKey(), name: '', type: 'string', description: '' };
}

export function newCondition(column: Column | undefined): Condition {
  return { key: newKey(), column: column?.key ?? '', test: 'const', value: '' };
}

export function newRule(column: Column | undefined): Rule {
  return { key: newKey(), conditions: [newCondition(column)], output: {} };
}

export function newExample(): Draft['examples'][number] {
  return { key: newKey(), cells: {} };
}

/** Throws where what was typed has no single meaning. The server checks the rest. */
export function manifestOf(draft: Draft): JsonObject {
  const { inputs, outputs } = draft;
  const otherwise = valuesOf(outputs, draft.otherwise);
  const hasDefault = Object.keys(otherwise).length > 0;
  return {
    id: draft.id.trim(),
    version: draft.version.trim(),
    description: draft.description.trim(),
    ...(draft.group.trim() && { group: draft.group.trim() }),
    input_schema: schemaOf(inputs),
    output_schema: schemaOf(outputs),
    rules: {
      table: draft.rules.map(({ conditions, output }) => ({
        ...(conditions.length > 0 && { when: whenOf(conditions, inputs) }),
        output: valuesOf(outputs, output),
      })),
      ...(hasDefault && { default: otherwise }),
    },
    examples: draft.examples.map(({ cells }) => ({ input: valuesOf(inputs, cells), output: valuesOf(outputs, cells) })),
  };
}

/** Every field is required: a rule on a missing one would not match, and the default would answer unnoticed. */
function schemaOf(columns: Column[]): JsonObject {
  const names = columns.map(({ name }) => name.trim());
  const twice = names.find((name, at) => names.indexOf(name) !== at);
  if (twice !== undefined) throw new Error(t('Two fields are named {name}. Rename one.', { name: twice }));
  const properties = columns.map(({ name, type, description }) => [
    name.trim(),
    { type, ...(description.trim() && { description: description.trim() }) },
  ]);
  return { type: 'object', properties: Object.fromEntries(properties), required: names };
}

function whenOf(conditions: Condition[], inputs: Column[]): JsonObject {
  const tests = conditions.map(({ column: key, test, value }): [string, Json] => {
    const column = inputs.find((input) => input.key === key);
    if (!column) throw new Error(t('A condition names no field. Choose one, or remove the condition.'));
    if (test === 'enum')
      return [
        column.name.trim(),
        {
          enum: value
            .split(/[,，、]/)
            .filter((item) => item.trim())
            .map((item) => valueOf(column, item)),
        },
      ];
    const operand = valueOf(column, value);
    return [column.name.trim(), { [test]: test === 'not' ? { const: operand } : operand }];
  });
  const merged = Object.fromEntries(tests);
  return Object.keys(merged).length === tests.length
    ? merged
    : { allOf: tests.map(([name, test]) => ({ [name]: test })) };
}

function valuesOf(columns: Column[], cells: Cells): JsonObject {
  const filled = columns.filter(({ key }) => cells[key]?.trim());
  return Object.fromEntries(filled.map((column) => [column.name.trim(), valueOf(column, cells[column.key] ?? '')]));
}

function valueOf({ name, type }: Column, typed: string): Json {
  const text = typed.trim();
  if (type === 'string') return text;
  if (type === 'boolean' && /^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  if (type === 'number' && /^-?(0|[1-9]\d*)(\.\d+)?$/.test(text)) return parseJson(text, name);
  const values = { name, text };
  throw new Error(
    type === 'number'
      ? t('{name} takes a number such as 12.5, not "{text}".', values)
      : t('{name} takes true or false, not "{text}".', values),
  );
}

function newKey(): string {
  return Math.random().toString(36).slice(2);
}
