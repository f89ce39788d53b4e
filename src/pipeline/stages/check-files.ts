import type { Json } from '../../core/json.js';
import type { Skill } from '../../core/skill.js';
import { atPlace, findFilePlaces, takesFiles } from '../../files/file-places.js';
import type { Files } from '../../files/files.js';
import { Shape } from '../../schema/shape.js';
import type { Stage } from '../stage.js';

/** Refuses a `format: file` value that is not one of the caller's own files, before anything runs. */
export function checkFiles({ manifest }: Skill, files: Files): Stage {
  if (!takesFiles(manifest.input_schema)) return (next) => next;
  const shape = Shape.of(manifest.input_schema);
  return (next) => async (call) => {
    const known = new Set<string>();
    for (const place of findFilePlaces(shape, call.input as Json)) {
      if (known.has(place.value)) continue;
      known.add(place.value);
      await files.describe(call.caller, place.value).catch((error: unknown) => {
        throw atPlace(place, error);
      });
    }
    return next(call);
  };
}
