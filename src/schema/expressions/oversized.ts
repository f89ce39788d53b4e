import { SkillError } from '../../core/errors.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';

/** Marks a file that stands for a value which was too large. The mark is data, so it outlasts a journal or a cache. */
export function markOversized(file: JsonObject): JsonObject {
  return { ...file, too_large: true };
}

/** For an expression that is about to read into `value`. It would find nothing in such a file, and give null. */
export function refuseOversized(value: Json): void {
  if (!isObject(value) || value.too_large !== true || typeof value.ref !== 'string') return;
  throw new SkillError(
    'TOO_LARGE',
    'it reads into a reply that was too large, and so became a file. Ask the API for less, raise limits.output_bytes, or pass the file\'s "ref" to a skill that reads it.',
  );
}
