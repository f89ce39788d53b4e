import type { Manifest } from './manifest.js';
import type { Problem } from './problem.js';

/** One skill folder, as `list` shows it. */
export interface SkillListing {
  /** The folder's name when the manifest is too broken to give an id. */
  id: string;
  version: string;
  /** It is `loading` until the schemas in its code are read. */
  status: 'ready' | 'loading' | 'broken' | 'disabled' | 'deprecated';
  description: string;
  /** Whether a bare id means this version. */
  current: boolean;
  tags: string[];
  folder: string;
  /** The share of bare-id traffic that this version gets while it is rolled out. */
  rollout_percent?: number;
  /** What the operator said when disabling or deprecating it. */
  note?: string;
  problems?: Problem[];
}

/** What `show` adds: the manifest, with the operator's `allowed_hosts` in place of the author's. */
export type SkillDetail = SkillListing &
  Partial<Omit<Manifest, keyof SkillListing>> & {
    /** The text of its SKILL.md, below the frontmatter. */
    manual?: string;
    readme?: string;
    /** For an admin: the operator's path for each of `filesystem.folders`. */
    folder_paths?: Record<string, string>;
    /** The hosts of each secret that is sealed. */
    sealed_secrets?: Record<string, string[]>;
  };
