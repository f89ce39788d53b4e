import type { ManifestKind } from '../catalog/manifest/manifest-kind.js';
import type { KindSections } from '../core/manifest.js';
import type { KeyRights } from './key-rights.js';

/**
 * A kind of skill. `Section` is the key that it adds to a checked manifest.
 * Every start loads each kind's `kind.ts`, so that file imports its checks and its runner only when they are needed.
 */
export interface Kind<Section extends keyof KindSections = never> extends ManifestKind {
  readonly rights: Record<Section, KeyRights>;
}
