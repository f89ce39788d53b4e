import type { Call } from '../../core/call.js';
import type { Json } from '../../core/json.js';
import type { Skill } from '../../core/skill.js';
import { isDataUri, parseDataUri } from '../../files/data-uri.js';
import { atPlace, findFilePlaces, replaceAt, takesFiles } from '../../files/file-places.js';
import type { Files } from '../../files/files.js';
import { storeOnce } from '../../files/store-once.js';
import { SkillError } from '../../core/errors.js';
import { Shape } from '../../schema/shape.js';
import type { Stage } from '../stage.js';

/** Each costs several writes to the store. */
const MAX_DATA_URIS = 100;

/** Stores each `data:` URI in a `format: file` field, so that the skill and the log see only its reference. */
export function storeDataUris({ manifest }: Skill, files: Files): Stage {
  if (!takesFiles(manifest.input_schema)) return (next) => next;
  const shape = Shape.of(manifest.input_schema);
  const store = async (call: Call): Promise<void> => {
    const places = findFilePlaces(shape, call.input as Json).filter(({ value }) => isDataUri(value));
    if (places.length === 0) return;
    if (places.length > MAX_DATA_URIS)
      throw new SkillError(
        'TOO_LARGE',
        `A call may hold ${MAX_DATA_URIS} data: URIs. Send fewer, or upload the files.`,
      );
    for (const place of places) {
      try {
        const { bytes, ...about } = parseDataUri(place.value);
        place.value = (await storeOnce(files, call.caller, { ...about, size: bytes.length, open: () => bytes })).ref;
      } catch (error) {
        throw atPlace(place, error);
      }
    }
    call.input = replaceAt(call.input as Json, places);
    call.inputJson = JSON.stringify(call.input);
  };
  return (next) => (call) => (/data:/i.test(call.inputJson) ? store(call).then(() => next(call)) : next(call));
}
