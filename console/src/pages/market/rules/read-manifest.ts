import { isObject, type Json, type JsonObject } from '../../../../../src/core/json.js';
import {
  type Column,
  type Condition,
  type Draft,
  matchesAll,
  newItem,
  newKey,
  type Test,
  testsFor,
  type Values,
  WHOLE_INPUT,
} from './draft.js';
import { readValue } from './typed-values.js';

const TYPES: Json[] = ['string', 'number', 'integer', 'boolean'];

/** For a manifest that loads. A value gets a control only if that would give it back unchanged, and is JSON otherwise. */
export function draftOf(manifest: JsonObject): Draft {
  const { rules } = manifest;
  const section = Array.isArray(rules) ? { table: rules } : objectOf(rules);
  const kept = { ...manifest, rules: Array.isArray(rules) ? [] : { ...section, table: [] } };
  const all = matchesAll({ kept });
  const inputs = columnsOf(manifest.input_schema);
  const outputs = columnsOf(all ? objectOf(manifest.output_schema).items : manifest.output_schema);
  return {
    id: wordsOf(manifest.id),
    version: wordsOf(manifest.version),
    description: wordsOf(manifest.description),
    group: wordsOf(manifest.group),
    inputs,
    outputs,
    rules: objectsOf(section.table).map(({ name, when, output }) => ({
      key: newKey(),
      name: wordsOf(name),
      conditions: conditionsOf(objectOf(when), inputs),
      output: valuesOf(output, outputs),
    })),
    otherwise: valuesOf(objectOf(rules).default, outputs),
    examples: objectsOf(manifest.examples).map((example) => ({
      key: newKey(),
      input: valuesOf(example.input, inputs),
      output: valuesOf(example.output, all ? [] : outputs),
      kept: example,
    })),
    kept,
  };
}

export function objectOf(value: Json | undefined): JsonObject {
  return isObject(value) ? value : {};
}

function columnsOf(schema: Json | undefined): Column[] {
  const { properties, required } = objectOf(schema);
  return Object.entries(objectOf(properties)).map(([name, written]) => {
    const { description, ...own } = written === false ? ({ not: {} } as JsonObject) : objectOf(written);
    const { enum: listed, ...unlisted } = own;
    const choices = Array.isArray(listed) && listed.every(isOneLine) ? listed : undefined;
    const plain = TYPES.includes(own.type ?? null) ? (own.type as Column['type']) : 'json';
    return {
      key: newKey(),
      name,
      type: choices ? 'choice' : plain,
      description: wordsOf(description),
      required: Array.isArray(required) && required.includes(name),
      choices: choices?.map((text) => newItem(text, true)) ?? [newItem()],
      kept: choices ? unlisted : own,
    };
  });
}

function conditionsOf(when: JsonObject, inputs: Column[]): Condition[] {
  const columnNamed = (name: string): Column | undefined => inputs.find((column) => column.name === name);
  if ('properties' in when && !columnNamed('properties')) return [asJson(WHOLE_INPUT, when)];
  return Object.entries(when).flatMap(([name, written]) => {
    const column = columnNamed(name);
    if (column) return testsOf(column, written) ?? [asJson(column.key, written)];
    if (name === 'allOf' && Array.isArray(written) && written.every(isObject))
      return objectsOf(written).flatMap((branch) => conditionsOf(branch, inputs));
    return [asJson(WHOLE_INPUT, { [name]: written })];
  });
}

/** Undefined unless the controls can say all of it. */
function testsOf(column: Column, written: Json): Condition[] | undefined {
  const tests = isObject(written) ? written : { [Array.isArray(written) ? 'enum' : 'const']: written };
  const conditions: Condition[] = [];
  for (const [test, operand] of Object.entries(tests) as [Test, Json][]) {
    const isWrapped = test === 'not' && Object.keys(objectOf(operand)).join() === 'const';
    const values =
      test === 'enum' && Array.isArray(operand) ? operand : [isWrapped ? objectOf(operand).const : operand];
    const texts = values.flatMap((value) => cellOf(column, value) ?? []);
    if (test === 'json' || !testsFor(column).includes(test) || texts.length < Math.max(1, values.length))
      return undefined;
    conditions.push({ key: newKey(), column: column.key, test, items: texts.map((text) => newItem(text, true)) });
  }
  return conditions.length > 0 ? conditions : undefined;
}

function asJson(column: string, written: Json): Condition {
  return { key: newKey(), column, test: 'json', items: [newItem(JSON.stringify(written))] };
}

function valuesOf(value: Json | undefined, columns: Column[]): Values {
  if (value === undefined) return { cells: {} };
  const entries = Object.entries(objectOf(value));
  const cells = entries.flatMap(([name, inner]): [string, string][] => {
    const column = columns.find((one) => one.name === name);
    const text = column && cellOf(column, inner);
    return column && text !== undefined ? [[column.key, text]] : [];
  });
  const fits = cells.length > 0 && cells.length === entries.length;
  return fits ? { cells: Object.fromEntries(cells) } : { cells: {}, json: JSON.stringify(value) };
}

function cellOf(column: Column, value: Json | undefined): string | undefined {
  const text = typeof value === 'string' && column.type !== 'json' ? value : JSON.stringify(value);
  try {
    return isOneLine(text) && JSON.stringify(readValue(column, text)) === JSON.stringify(value) ? text : undefined;
  } catch {
    return undefined;
  }
}

function isOneLine(value: Json): value is string {
  return typeof value === 'string' && value !== '' && value === value.trim() && !/[\r\n]/.test(value);
}

function wordsOf(value: Json | undefined): string {
  return value == null || typeof value === 'object' ? '' : String(value);
}

function objectsOf(value: Json | undefined): JsonObject[] {
  return Array.isArray(value) ? value.map(objectOf) : [];
}
