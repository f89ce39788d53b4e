import { isFileRef } from '../core/file-ref.js';
import { isObject, type Json } from '../core/json.js';
import type { Shape } from '../schema/shape.js';

export interface FilePlace {
  /** As `pages[0].scan`. */
  path: string;
  value: string;
}

/** Every string of a valid value that its schema marks with `format: file`. */
export function findFilePlaces(shape: Shape, value: Json, path = '', found: FilePlace[] = []): FilePlace[] {
  if (shape.parts.length === 0 || (typeof value !== 'string' && (typeof value !== 'object' || value === null)))
    return found;
  const applying = shapesFor(shape, value);
  if (typeof value === 'string') {
    if (applying.some(({ parts }) => parts.some(({ format }) => format === 'file'))) found.push({ path, value });
    return found;
  }
  const entries = isObject(value) ? Object.entries(value) : value.entries();
  for (const [key, inner] of entries) {
    const child = shape.branching ? shape.shapeOf(applying.flatMap((each) => each.child(key).parts)) : shape.child(key);
    const step = typeof key === 'number' ? `[${key}]` : `${path && '.'}${key}`;
    findFilePlaces(child, inner as Json, path + step, found);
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
