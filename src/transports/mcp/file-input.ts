import { isFileRef } from '../../core/file-ref.js';
import type { Json, JsonObject } from '../../core/json.js';
import { cached } from '../../core/maps.js';
import type { Skill } from '../../core/skill.js';
import { DATA_URI_FORM, isDataUri } from '../../files/data-uri.js';
import { atPlace, type FilePlace, findFilePlaces, replaceAt, takesFiles } from '../../files/file-places.js';
import type { SharedFolder } from '../../files/shared-folder.js';
import { compileInputCheck } from '../../schema/input.js';
import { Shape } from '../../schema/shape.js';
import { LINK_TOOL } from './link-tool.js';
import type { Scope } from './scope.js';

interface FileFields {
  check: ReturnType<typeof compileInputCheck>;
  shape: Shape;
}

const TAKES_FILES = new WeakMap<JsonObject, boolean>();
const FIELDS = new WeakMap<JsonObject, FileFields>();

export function hasFileFields(schema: JsonObject | undefined): boolean {
  return schema !== undefined && cached(TAKES_FILES, schema, () => takesFiles(schema));
}

/** A skill's description, with what the model can put in its file fields on this connection. */
export function withFileAdvice(
  { folder, origin, caller }: Scope,
  description: string,
  schema: JsonObject | undefined,
): string {
  if (!hasFileFields(schema) || caller.anonymous) return description;
  const ways = [
    folder && `the path of a file in ${folder.path}`,
    'a "skillyard-file:" reference from an earlier result',
    origin && `one from ${LINK_TOOL.name}, which uploads a file`,
    `the content itself, as ${DATA_URI_FORM} or, for text, as data:text/plain;name=notes.txt,PERCENT_ENCODED_TEXT`,
  ].filter(Boolean);
  const after = folder ? 'Returned files are saved in that folder.' : 'A path or a URL is never opened.';
  return `${description}\n\nA field with "format": "file" takes ${ways.join('; or ')}. ${after}`;
}

/** Puts a reference in the place of each path. Input with no path, or that is not valid, goes on as it came. */
export async function takePaths(
  { runtime, caller }: Scope,
  folder: SharedFolder,
  skill: Skill,
  input: unknown,
): Promise<unknown> {
  const schema = skill.manifest.input_schema;
  if (!hasFileFields(schema)) return input;
  const { check, shape } = cached(FIELDS, schema, () => ({
    check: compileInputCheck(schema),
    shape: Shape.of(schema),
  }));
  let repaired: Json;
  try {
    repaired = check(input, runtime.settings.limits).value;
  } catch {
    // The call's own path refuses it, and logs that.
    return input;
  }
  const isPath = ({ value }: FilePlace): boolean => !isFileRef(value) && !isDataUri(value);
  const places = findFilePlaces(shape, repaired).filter(isPath);
  for (const place of places) {
    try {
      place.value = (await folder.take(runtime.files, caller, place.value)).ref;
    } catch (error) {
      throw atPlace(place, error);
    }
  }
  return places.length > 0 ? replaceAt(repaired, places) : input;
}
