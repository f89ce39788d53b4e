import * as z from 'zod';
import { isObject, type JsonObject } from '../../core/json.js';
import { nearest } from '../../core/nearest.js';
import { unquoteNumber } from '../../core/typed-text.js';
import { type Finding, type KeyPath, nameOf, quote } from './finding.js';

export interface ShapeOptions {
  sourceOf(path: KeyPath): string | undefined;
}

type Issue = z.core.$ZodIssue;

const MAX_FINDINGS = 50;
const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of keys',
  record: 'a map of keys',
};

/** Checks `value` against `schema`, after correcting in place the values whose intended meaning is unambiguous. */
export function checkShape<Shape>(
  schema: z.ZodType<Shape>,
  value: JsonObject,
  options: ShapeOptions,
): { data: Shape | undefined; findings: Finding[] } {
  for (;;) {
    const { data, error } = schema.safeParse(value, { reportInput: true, jitless: true });
    if (!error) return { data, findings: [] };
    if (error.issues.filter((issue) => mend(value, issue, options)).length > 0) continue;
    const findings = error.issues.slice(0, MAX_FINDINGS).flatMap((issue) => explain(schema, issue));
    return { data: undefined, findings: findings.slice(0, MAX_FINDINGS) };
  }
}

function mend(root: JsonObject, issue: Issue, options: ShapeOptions): boolean {
  const path = issue.path as KeyPath;
  const key = path.at(-1);
  const parent = path.slice(0, -1).reduce<unknown>((node, step) => (node as JsonObject | undefined)?.[step], root);
  if (key === undefined || typeof parent !== 'object' || parent === null) return false;
  const given: unknown = Reflect.get(parent, key);
  if (given === null && issue.code === 'invalid_type' && issue.expected === 'string' && isObject(parent)) {
    return Reflect.deleteProperty(parent, key);
  }
  const reading = readingOf(given, issue, () => options.sourceOf(path));
  return reading !== undefined && reading !== given && Reflect.set(parent, key, reading);
}

function readingOf(given: unknown, issue: Issue, source: () => string | undefined): unknown {
  const word = typeof given === 'string' ? given.trim().toLowerCase() : '';
  if (issue.code === 'invalid_value') return issue.values.find((choice) => word !== '' && String(choice) === word);
  // A key that takes a number or something else, such as `false`.
  if (issue.code === 'invalid_union') return unquoteNumber(given);
  if (issue.code !== 'invalid_type') return undefined;
  switch (issue.expected) {
    case 'string':
      return typeof given === 'number' || typeof given === 'boolean' ? (source() ?? String(given)) : undefined;
    case 'number':
      return /^-?\d+(_\d{3})*(\.\d+)?$/.test(word) ? Number(word.replaceAll('_', '')) : undefined;
    case 'boolean':
      return /^(true|yes|on|false|no|off)$/.test(word) ? /^(true|yes|on)$/.test(word) : undefined;
    case 'array':
      if (given === null) return [];
      return typeof given === 'string' ? given.split(',').map((item) => item.trim()) : undefined;
    case 'object':
    case 'record':
      return given === null ? {} : undefined;
    default:
      return undefined;
  }
}

function explain(root: z.ZodType, issue: Issue): Finding[] {
  const path = issue.path as KeyPath;
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.slice(0, MAX_FINDINGS).map((key) => explainUnknown(root, path, key));
  }
  const name = `"${nameOf(path)}"`;
  const about = schemaAt(root, path)?.meta()?.fix;
  if (issue.input === undefined)
    return [{ path, message: `${name} is missing.`, fix: `Add it. ${about ?? ''}`.trim() }];
  return [
    {
      path,
      message: `${name} must be ${wanted(issue)}, but is ${describe(issue.input)}.`,
      fix: about ?? 'Correct it.',
    },
  ];
}

function wanted(issue: Issue): string {
  switch (issue.code) {
    case 'invalid_type':
      return KINDS[issue.expected] ?? issue.expected;
    case 'invalid_value':
      return issue.values.map(String).join(' or ');
    case 'too_small':
      if (issue.origin === 'string' || issue.origin === 'array') return 'filled in';
      return `${issue.inclusive ? 'at least' : 'above'} ${issue.minimum}`;
    case 'too_big':
      if (issue.origin === 'array') return `a list of at most ${issue.maximum}`;
      return `at most ${issue.maximum}${issue.origin === 'string' ? ' characters long' : ''}`;
    default:
      return issue.message;
  }
}

function describe(value: unknown): string {
  if (value === null || value === '') return 'empty';
  if (typeof value === 'object') return Array.isArray(value) ? `a list of ${value.length}` : 'a map';
  return typeof value === 'string' ? quote(value) : JSON.stringify(value);
}

function explainUnknown(root: z.ZodType, parent: KeyPath, key: string): Finding {
  const path = [...parent, key];
  const name = quote(nameOf(path));
  const known = keysOf(schemaAt(root, parent));
  const home = keysOf(root).find((section) => keysOf(schemaAt(root, [section])).includes(key));
  const [near] = nearest(key, known);
  let fix = near ? `Did you mean "${near}"?` : `The keys here are ${known.join(', ')}.`;
  if (home && parent.length === 0) fix = `Indent it under "${home}".`;
  else if (keysOf(root).includes(key)) fix = 'Move it to the top level.';
  return { path, message: `Unknown key ${name}.`, fix, keyOnly: true };
}

function schemaAt(root: z.ZodType, path: KeyPath): z.ZodType | undefined {
  return path.reduce<z.ZodType | undefined>((outer, step) => {
    const schema = unwrap(outer);
    if (schema instanceof z.ZodObject) return schema.shape[step] as z.ZodType | undefined;
    if (schema instanceof z.ZodArray) return schema.element as z.ZodType;
    return schema instanceof z.ZodRecord ? (schema.valueType as z.ZodType) : undefined;
  }, root);
}

function keysOf(outer: z.ZodType | undefined): string[] {
  const schema = unwrap(outer);
  return schema instanceof z.ZodObject ? Object.keys(schema.shape) : [];
}

function unwrap(schema: z.ZodType | undefined): z.ZodType | undefined {
  return schema && 'innerType' in schema.def ? unwrap(schema.def.innerType as z.ZodType) : schema;
}
