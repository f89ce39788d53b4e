import { messageOf, SkillError } from '../core/errors.js';
import { isObject, type Json, type JsonObject } from '../core/json.js';
import { nearest } from '../core/nearest.js';
import { readOwnValues } from './as-typed.js';
import { explain } from './explain.js';
import { wordFault } from './faults.js';
import { asserts, KEYWORDS, listOf, mapOf, type Path, resolveRef, type SchemaProblem, subschemas } from './keywords.js';
import { normalise, type Report } from './normalise.js';
import { Patterns } from './pattern.js';
import { PlainCopy } from './plain-json.js';
import { findLoop, link } from './references.js';
import { Shape } from './shape.js';
import { clip, formatPath, show } from './values.js';

const SIZE = { depth: 128, input_bytes: 1024 * 1024 };
const MAX_SCHEMAS = 5000;
const MAX_SIBLINGS = 1000;
const MAX_PATTERN_LENGTH = 4096;
const MAX_PROBLEMS = 50;
/** Ajv nests its code once for each sibling, so only a schema with more parts than this can overflow it. */
const SURELY_COMPILES = 200;

export interface CheckedSchema {
  /** A copy, normalised. It is fit to compile only when no problem is an error. */
  schema: JsonObject;
  problems: SchemaProblem[];
}

/** `typed` is given for a schema that was written in YAML, and is from `YamlFile.typedAt`. */
export function checkSchema(written: unknown, use: 'input' | 'output' | 'config', typed?: Json): CheckedSchema {
  const problems: SchemaProblem[] = [];
  const counts = { error: 0, warning: 0 };
  const report: Report = (severity, path, message, fix) => {
    if (++counts[severity] <= MAX_PROBLEMS) problems.push({ severity, path, message, ...(fix && { fix }) });
  };
  const schema = copyOf(written, report);
  if (counts.error > 0) return { schema, problems };
  try {
    warnOfBareFields(schema, report);
    const places = checkKeywords(schema, report);
    if (counts.error === 0) checkStructure(schema, places, report);
    if (counts.error === 0 && typed !== undefined) readOwnValues(Shape.of(schema), places, typed);
    if (counts.error === 0) checkMeaning(schema, places, use, report);
  } catch (error) {
    report(
      'error',
      [],
      `The schema is too intricate to use (${clip(messageOf(error), 200)}).`,
      'Make it smaller or flatter.',
    );
  }
  return { schema, problems };
}

function copyOf(written: unknown, report: Report): JsonObject {
  if (typeof written === 'boolean') return written ? {} : { not: {} };
  const copy = new PlainCopy(SIZE);
  try {
    const schema = copy.of(written);
    for (const { path, message } of copy.faults)
      report('error', path, `${formatPath(path) || 'The schema'} ${message}.`);
    if (isObject(schema)) return schema;
    report(
      'error',
      [],
      `A schema must be a map of keywords, but this is ${show(schema)}.`,
      'Write one such as {type: object}.',
    );
  } catch (error) {
    if (!(error instanceof SkillError)) throw error;
    report(
      'error',
      [],
      `The schema is over 1 MiB or more than ${SIZE.depth} levels deep.`,
      'Share repeated parts through $defs and $ref.',
    );
  }
  return {};
}

function warnOfBareFields(schema: JsonObject, report: Report): void {
  if (['properties', '$ref'].some((keyword) => keyword in schema)) return;
  const fields = Object.entries(schema).filter(([key, value]) => {
    if (key.startsWith('x-') || key === 'components') return false;
    if (KEYWORDS.has(key)) return ['title', 'description'].includes(key) && isObject(value);
    return (
      isObject(value) || (typeof value === 'string' && /^(string|number|integer|boolean|array|object)$/.test(value))
    );
  });
  if (!fields[0]) return;
  const message = `${show(fields[0][0])} looks like a field, but is not under properties, so it is neither shown nor checked.`;
  report('warning', [fields[0][0]], message, 'Write type: object, and put the fields under properties.');
}

function checkKeywords(root: JsonObject, report: Report): Map<JsonObject, Path> {
  const dialect = typeof root.$schema === 'string' ? root.$schema : '';
  const draft07 = /draft-0[467]/.test(dialect);
  if (dialect && !/draft-07|2020-12/.test(dialect)) {
    report('warning', ['$schema'], `The dialect ${show(dialect)} was read as ${draft07 ? 'draft-07' : '2020-12'}.`);
  }
  const patterns = new Patterns();
  const visit = (schema: JsonObject, path: Path): void => {
    const here: Report = (severity, steps, ...rest) => report(severity, [...path, ...steps], ...rest);
    normalise(schema, draft07, here);
    if (typeof schema.pattern === 'string') checkPattern(patterns, schema.pattern, ['pattern'], here);
    for (const source of Object.keys(mapOf(schema.patternProperties))) {
      checkPattern(patterns, source, ['patternProperties', source], here);
    }
  };
  return link(root, visit, report);
}

function checkPattern(patterns: Patterns, source: string, path: Path, report: Report): void {
  if (source.length > MAX_PATTERN_LENGTH)
    return report('error', path, `A pattern may have ${MAX_PATTERN_LENGTH} characters at most.`);
  try {
    if (patterns.get(source).linear) return;
    const message = `The pattern ${show(source)} needs backtracking, so it runs under a timer and refuses text that takes too long.`;
    report('warning', path, message, 'Do without back-references and lookbehinds, and put lookaheads right after ^.');
  } catch (error) {
    report('error', path, `${show(source)} is not a regular expression: ${messageOf(error).split(': ').at(-1)}.`);
  }
}

function checkStructure(root: JsonObject, places: Map<JsonObject, Path>, report: Report): void {
  if (places.size > MAX_SCHEMAS) {
    return report(
      'error',
      [],
      `The schema has ${places.size} parts; the limit is ${MAX_SCHEMAS}.`,
      'Share repeated parts through $defs and $ref.',
    );
  }
  for (const [schema, path] of places) {
    if (subschemas(schema).filter(([[keyword]]) => asserts(keyword as string)).length <= MAX_SIBLINGS) continue;
    report(
      'error',
      path,
      `A schema may have ${MAX_SIBLINGS} properties or branches at most.`,
      'Group them in objects, or use enum.',
    );
  }
  const loop = findLoop(root, places.keys());
  if (!loop) return;
  const message = 'This schema refers back to itself without stepping into the value, so checking it would never end.';
  report('error', places.get(loop) ?? [], message, 'Put the $ref under properties or items.');
}

function checkMeaning(root: JsonObject, places: Map<JsonObject, Path>, use: string, report: Report): void {
  const shape = Shape.of(root);
  const admitsObject = (each: Shape): boolean => each.admitsType({});
  if (use === 'input' && !(admitsObject(shape) && shape.unions.every(({ branches }) => branches.some(admitsObject)))) {
    report(
      'error',
      'type' in root ? ['type'] : [],
      'Input is always an object, and this schema allows none.',
      'Write type: object, and make the value one of its properties.',
    );
  }
  const large =
    places.size > SURELY_COMPILES || [...places.keys()].some((each) => each.dependentRequired ?? each.dependencies);
  if (large)
    shape.validator.compileAll([
      root,
      ...[...places.keys()].flatMap(({ $ref }) => (typeof $ref === 'string' ? [resolveRef(root, $ref)] : [])),
    ]);
  for (const [schema, path] of places) {
    if (use !== 'output' && schema.default !== undefined)
      checkDefault(shape.shapeOf([schema]), schema.default, path, report);
    const declared = Object.keys(mapOf(schema.properties));
    for (const name of listOf<string>(schema.required)) {
      const [near] = Object.hasOwn(mapOf(schema.properties), name) ? [] : nearest(name, declared);
      if (near)
        report(
          'warning',
          [...path, 'required'],
          `${show(name)} is required, but is not among the properties.`,
          `Did you mean ${show(near)}?`,
        );
    }
  }
}

function checkDefault(shape: Shape, value: Json, path: Path, report: Report): void {
  const [fault] = explain(shape, value);
  if (!fault) return;
  const message = `The default is never filled in, because ${formatPath(fault.path) || 'it'} ${wordFault(fault)}`;
  report('warning', [...path, 'default'], message, 'Correct it or remove it.');
}
