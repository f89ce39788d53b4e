import type { Statement } from '../../store/database.js';

export const RELEASES_TOPIC = 'releases';

/** The version that a bare id means, and the one that is being rolled out beside it. */
export interface ReleaseRow {
  skill: string;
  version: string;
  folder: string;
  candidate: string | null;
  percent: number | null;
  rollout_since: number | null;
  /** Why the last rollout was rolled back. */
  note: string | null;
  /** Since when no folder has held any version. */
  missing_since: number | null;
}

export interface SwitchRow {
  skill: string;
  /** Empty for every version. */
  version: string;
  state: 'disabled' | 'deprecated' | 'enabled';
  note: string | null;
}

export function firstRelease(skill: string, version: string, folder: string): ReleaseRow {
  return {
    skill,
    version,
    folder,
    candidate: null,
    percent: null,
    rollout_since: null,
    note: null,
    missing_since: null,
  };
}

export function setRelease(row: ReleaseRow): Statement {
  return {
    sql: `INSERT INTO releases (skill, version, folder, candidate, percent, rollout_since, note) VALUES (?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (skill) DO UPDATE SET version = excluded.version, folder = excluded.folder, candidate = excluded.candidate,
      percent = excluded.percent, rollout_since = excluded.rollout_since, note = excluded.note`,
    params: [row.skill, row.version, row.folder, row.candidate, row.percent, row.rollout_since, row.note],
  };
}

/** Follows the folders, unless another process changed the record in the meantime. Each list is skill, version, folder, former version. */
export function followFolders(each: string[][]): Statement {
  return {
    sql: `INSERT INTO releases (skill, version, folder) VALUES (?, ?, ?)
      ON CONFLICT (skill) DO UPDATE SET version = excluded.version, folder = excluded.folder WHERE releases.version = ?`,
    each,
  };
}
