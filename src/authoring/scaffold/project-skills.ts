import { join } from 'node:path';
import { signInFolder } from '../../catalog/code-schemas/signs.js';
import { discover } from '../../catalog/discover.js';
import { type ReadManifest, readManifest } from '../../catalog/manifest/manifest-reader.js';
import { DEFAULT_SETTINGS } from '../../config/settings.js';
import { SKILLS } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import { KINDS, kindOf } from '../../kinds/kinds.js';
import { digestOfBuild } from '../../store/digest.js';
import { DiskCache } from '../../store/disk-cache.js';

export interface FoundSkill {
  id: string | undefined;
  folder: string;
  /** Absent where it is broken. */
  manifest: Manifest | undefined;
  /** `ID@VERSION` if its code may add schemas or a description, which only the sandbox can read. */
  unreadRef(): string | undefined;
}

/** Reads a project's manifests without opening it, so that neither its settings nor its sandbox need to work. */
export async function findSkills(dir: string): Promise<FoundSkill[]> {
  const cache = new DiskCache<ReadManifest>(join(dir, '.skillyard/cache/manifests.json'), digestOfBuild());
  const options = { dir, kinds: KINDS, cache, maxBytes: DEFAULT_SETTINGS.limits.manifest_bytes };
  const found: FoundSkill[] = [];
  for (const source of discover(SKILLS, false, { dir, enter: undefined }).skills) {
    const read = await readManifest(source, options);
    const { folder, children } = source;
    const base = read.undescribed ?? read;
    const unreadRef = (): string | undefined =>
      base.manifest && kindOf(base.manifest).traits.ownCode && signInFolder(join(dir, folder), children, base)
        ? `${base.manifest.id}@${base.manifest.version}`
        : undefined;
    found.push({ id: read.manifest?.id ?? read.remains?.id, folder, manifest: read.manifest, unreadRef });
  }
  return found;
}
