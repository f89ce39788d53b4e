import { type KeyPath, nameOf } from '../../config/yaml/finding.js';
import type { YamlFile } from '../../config/yaml/read-yaml.js';
import type { Json, JsonObject } from '../../core/json.js';
import type { Manifest } from '../../core/manifest.js';

/** The lines of what refers to other skills, kept so that a fault among skills is placed without parsing again. */
export interface Places {
  paths: Record<string, number>;
  /** Where each dependency is first named. */
  dependencies: Record<string, number>;
}

/** The outermost come first, so one past this is placed at what encloses it. */
const MAX_PLACES = 5000;

export function placesIn(
  written: JsonObject,
  manifest: Manifest,
  stepKeys: string[],
  yaml: YamlFile,
): Places | undefined {
  const pending = [...stepKeys, 'dependencies', 'triggers']
    .filter((key) => key in written)
    .map((key): [KeyPath, Json] => [[key], written[key] as Json]);
  if (pending.length === 0) return undefined;
  const unplaced = new Set(manifest.dependencies);
  const places: Places = { paths: {}, dependencies: {} };
  for (const [path, value] of pending) {
    const line = (places.paths[nameOf(path)] = yaml.lineOf(path));
    const names = path[0] === 'dependencies' || path.at(-1) === 'skill';
    if (names && typeof value === 'string' && unplaced.delete(value.trim())) places.dependencies[value.trim()] = line;
    if (typeof value !== 'object' || value === null) continue;
    for (const [key, inner] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      if (pending.length < MAX_PLACES) pending.push([[...path, key], inner]);
    }
  }
  return places;
}

export function lineAt(places: Places | undefined, path: KeyPath): number | undefined {
  if (path.length === 0) return Object.values(places?.paths ?? {})[0];
  return places?.paths[nameOf(path)] ?? lineAt(places, path.slice(0, -1));
}
