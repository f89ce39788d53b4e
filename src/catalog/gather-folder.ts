import { posix } from 'node:path';
import { BuildFailure } from '../build/build-failure.js';
import type { SharedCode } from '../build/shared/shared-code.js';
import type { Files } from '../build/source.js';
import { isObject } from '../core/json.js';
import { MANIFEST } from '../core/layout.js';

/**
 * The files of a folder that is to leave the project, with the shared code of each skill in it. `looksOutside` says
 * whether the same files could give another result later. Throws a `BuildFailure`, with files relative to the folder.
 */
export async function gatherFolder(
  shared: SharedCode,
  folder: string,
  files: Files,
): Promise<{ files: Files; looksOutside: boolean }> {
  const all = new Map(files);
  const prefixes = [...files.keys()]
    .filter((path) => posix.basename(path) === MANIFEST)
    .map((path) => path.slice(0, -MANIFEST.length))
    .sort((a, b) => b.length - a.length);
  let looksOutside = false;
  for (const prefix of prefixes) {
    const own: Files = new Map();
    for (const [path, content] of files) {
      const owner = prefixes.find((one) => path.startsWith(one));
      if (owner === prefix && path !== prefix + MANIFEST) own.set(path.slice(prefix.length), content);
    }
    const skill = posix.join(folder, prefix, '.');
    const entry = await entryIn(files.get(prefix + MANIFEST) as Buffer);
    const gathered = await shared.gather(skill, own, entry).catch((error: unknown) => {
      if (!(error instanceof BuildFailure)) throw error;
      throw new BuildFailure(error.problems.map((one) => ({ ...one, file: posix.join(prefix, one.file) })));
    });
    looksOutside ||= shared.looksOutside(skill);
    for (const name of own.keys()) all.delete(prefix + name);
    for (const [name, content] of gathered.files) all.set(prefix + name, content);
  }
  return { files: all, looksOutside };
}

async function entryIn(manifest: Buffer): Promise<string | undefined> {
  if (!manifest.includes('entry')) return undefined;
  const { value } = (await import('../config/yaml/read-yaml.js')).readYaml(MANIFEST, manifest);
  return isObject(value) && typeof value.entry === 'string' ? value.entry.trim() : undefined;
}
