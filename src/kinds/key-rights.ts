import type { Manifest } from '../core/manifest.js';
import type { Skill } from '../core/skill.js';
import type { Traits } from '../core/traits.js';

/** What one key of a manifest grants. Both answers are required, so that neither is left out by oversight. */
export interface KeyRights {
  /** The permission that a person sees before the skill is installed. */
  readonly review: false | [name: string, values: (manifest: Manifest, traits: Traits) => string[]];
  /** What a sandbox process or its pool takes from the key. Skills share a process only if all of these are equal. */
  readonly process: false | ((skill: Skill) => unknown);
}

export const NO_RIGHTS: KeyRights = { review: false, process: false };
