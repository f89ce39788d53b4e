import type { KeyPath } from '../../config/yaml/finding.js';
import type { JsonObject } from '../../core/json.js';
import type { Problem } from '../../core/problem.js';

/** A rule table as it was written, under the next free version. */
export interface EditableTable {
  skill: string;
  /** The version that it was taken from. */
  version: string;
  text: string;
  /** The same as data, without comments. Absent where submitting it would give another skill than the text does. */
  manifest?: JsonObject;
  has_comments: boolean;
  /** The skill's other files, which a submitted manifest does not carry. */
  other_files: string[];
  purpose?: string;
  owner?: string;
  latency_goal_ms?: number;
}

export interface TableProblem extends Omit<Problem, 'file'> {
  /** The key in the manifest. It is empty for the file as a whole. */
  path: KeyPath;
}

/** What submitting a manifest would meet with. */
export interface TableCheck {
  problems: TableProblem[];
  /** Set if the caller's roles would not let it call the released skill. With one of `groups`, they would. */
  out_of_reach?: { groups: string[] };
}
