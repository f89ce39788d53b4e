import { join } from 'node:path';
import { discover } from '../../catalog/discover.js';
import { type ReadManifest, readManifest } from '../../catalog/manifest/manifest-reader.js';
import { DEFAULT_SETTINGS } from '../../config/settings.js';
import { SKILLS } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import { KINDS } from '../../kinds/kinds.js';
import { digestOfBuild } from '../../store/digest.js';
import { DiskCache } from '../../store/disk-cache.js';

export interface FoundSkill {
  id: string | undefined;
  folder: string;
  /** Absent where it is broken. */
  manifest: Manifest | undefined;
}

/** Reads a project's manifests without opening it, so that neither its settings nor its sandbox need to work. */
export async function findSkills(dir: string): Promise<FoundSkill[]> {
  const cache = new DiskCache<ReadManifest>(join(dir, '.skillyard/cache/manifests.json'), digestOfBuild());
  const options = { dir, kinds: KINDS, cache, maxBytes: DEFAULT_SETTINGS.limits.manifest_bytes };
  const found: FoundSkill[] = [];
  for (const source of discover(SKILLS, false, { dir, enter: undefined }).skills) {
    const { manifest, remains } = await readManifest(source, options);
    found.push({ id: manifest?.id ?? remains?.id, folder: source.folder, manifest });
  }
  return found;
}
