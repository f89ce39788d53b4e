import { type CheckedManifest, kindIn } from '../catalog/manifest/manifest-kind.js';
import type { Manifest } from '../core/manifest.js';
import * as all from './all.js';
import type { Kind } from './kind.js';

export const KINDS: readonly Kind[] = Object.values(all);

/** For a manifest that is not in the catalog. A `Skill` has its traits with it. */
export function kindOf(manifest: Pick<Manifest, 'kind'>): Kind {
  return kindIn(KINDS, manifest);
}

/** Checks the text of a skill.yaml. */
export async function checkManifest(bytes: Uint8Array, packageVersion?: string): Promise<CheckedManifest> {
  return (await import('../catalog/manifest/check-manifest.js')).checkYaml(KINDS, bytes, packageVersion);
}
