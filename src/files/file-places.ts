import { SkillError } from '../core/errors.js';
import { isFileRef } from '../core/file-ref.js';
import { isObject, type Json, type JsonObject } from '../core/json.js';
import { groupBy } from '../core/maps.js';
import type { Shape } from '../schema/shape.js';

export interface FilePlace {
  /** As `pages[0].scan`. */
  path: string;
  keys: Key[];
  value: string;
}

type Key = string | number;

export function takesFiles(schema: JsonObject | undefined): boolean {
  return schema !== undefined && JSON.stringify(schema).includes('"format":"file"');
}

/** A copy of `value` with other strings at these places. What they leave untouched is shared. */
export function replaceAt(value: Json, places: readonly Pick<FilePlace, 'keys' | 'value'>[], depth = 0): Json {
  const [first] = places;
  if (!first) return value;
  if (first.keys.length === depth) return first.value;
  const byKey = groupBy(places, ({ keys }) => keys[depth]);
  const inner = (item: Json, key: Key): Json => replaceAt(item, byKey.get(key) ?? [], depth + 1);
  if (Array.isArray(value)) return value.map(inner);
  return Object.fromEntries(Object.entries(value as JsonObject).map(([key, item]) => [key, inner(item, key)]));
}

/** Every string of a valid value that its schema marks with `format: file`. */
export function findFilePlaces(
  shape: Shape,
  value: Json,
  path = '',
  keys: Key[] = [],
  found: FilePlace[] = [],
): FilePlace[] {
  if (shape.parts.length === 0 || (typeof value !== 'string' && (typeof value !== 'object' || value === null)))
    return found;
  const applying = shapesFor(shape, value);
  if (typeof value === 'string') {
    if (applying.some(({ parts }) => parts.some(({ format }) => format === 'file'))) found.push({ path, keys, value });
    return found;
  }
  const entries = isObject(value) ? Object.entries(value) : value.entries();
  for (const [key, inner] of entries) {
    const child = shape.branching ? shape.shapeOf(applying.flatMap((each) => each.child(key).parts)) : shape.child(key);
    const step = typeof key === 'number' ? `[${key}]` : `${path && '.'}${key}`;
    findFilePlaces(child, inner as Json, path + step, [...keys, key], found);
  }
  return found;
}

/**
 * Every branch of a union that takes the value counts. But a branch for files yields to another that takes the
 * same string, such as one for URLs, unless the string is a reference.
 */
function shapesFor(shape: Shape, value: Json): Shape[] {
  if (!shape.branching) return [shape];
  const chosen = shape.unions.flatMap(({ branches }) => {
    const fitting = branches.filter((branch) => branch.accepts(value));
    const plain = fitting.filter(({ possible }) => !possible.some(({ format }) => format === 'file'));
    return plain.length > 0 && !isFileRef(value) ? plain : fitting;
  });
  return [shape, ...[...chosen, ...shape.consequences(value)].flatMap((each) => shapesFor(each, value))];
}

/** Says in which field a file was refused. */
export function atPlace({ path }: FilePlace, error: unknown): unknown {
  if (!(error instanceof SkillError && ['NOT_FOUND', 'INVALID_INPUT'].includes(error.code))) return error;
  return new SkillError('INVALID_INPUT', `${path.slice(0, 200)}: ${error.message}`, { details: { path } });
}
