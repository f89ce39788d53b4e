import { SkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { Skill } from '../../core/skill.js';
import { findFilePlaces } from '../../files/file-places.js';
import type { Files } from '../../files/files.js';
import { Shape } from '../../schema/shape.js';
import type { Stage } from '../stage.js';

/** Refuses a `format: file` value that is not one of the caller's own files, before anything runs. */
export function checkFiles({ manifest }: Skill, files: Files): Stage {
  if (!JSON.stringify(manifest.input_schema).includes('"format":"file"')) return (next) => next;
  const shape = Shape.of(manifest.input_schema);
  return (next) => async (call) => {
    const known = new Set<string>();
    for (const { path, value } of findFilePlaces(shape, call.input as Json)) {
      if (known.has(value)) continue;
      known.add(value);
      await files.describe(call.caller, value).catch((error: unknown) => {
        if (!(error instanceof SkillError && error.code === 'NOT_FOUND')) throw error;
        throw new SkillError('INVALID_INPUT', `${path.slice(0, 200)}: ${error.message}`, { details: { path } });
      });
    }
    return next(call);
  };
}
