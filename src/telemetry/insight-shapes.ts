import type { CallRecord } from '../core/call-record.js';
import type { ErrorCode } from '../core/errors.js';
import type { SkillListing } from '../core/listing.js';

export const RANGES = ['1h', '6h', '24h', '7d'] as const;
export type Range = (typeof RANGES)[number];

/** Whose calls an answer was made from. */
export interface Basis {
  /** `all` for an admin. Anyone else gets figures of its own calls. */
  scope: 'all' | 'own';
  /** ISO 8601. Set when the caller has made too many calls to go through: older ones are left out. */
  partial_since?: string;
}

export interface Figures {
  /** Every finished call. Those neither succeeded nor failed are callers' mistakes, refusals and replays. */
  calls: number;
  succeeded: number;
  /** By the skill's fault. It includes calls that its fallback answered. */
  failed: number;
  p50_ms: number | null;
  p95_ms: number | null;
}

export interface ScoredFigures extends Figures {
  score: number | null;
}

export type DocumentationGap = 'description' | 'examples' | 'input_descriptions' | 'output_schema';

export interface ErrorGroup {
  /** `FALLBACK` is a failure that another skill covered. */
  code: ErrorCode | 'FALLBACK';
  /** With ids, numbers and quoted values folded, but not the names of steps and skills. May be empty. */
  message: string;
  count: number;
  last_at: string;
  /** The latest such call. It may have left the log. */
  call_id: string;
}

export interface SkillHealth {
  id: string;
  /** 0 to 100, or null with no call to judge by. */
  score: number | null;
  /** English sentences. The fields below hold the same facts as data. */
  reasons: string[];
  /** The window that `score`, `reasons` and `lost` come from. */
  window: 'recent' | 'week';
  /** The points that each part cost. With `score` they add up to 100. */
  lost: { failures: number; latency: number; documentation: number };
  documentation_gaps: DocumentationGap[];
  /** The last hour. */
  recent: ScoredFigures;
  /** The last 7 days. */
  week: ScoredFigures;
  /** No call in 7 days. */
  unused: boolean;
  last_call_at: string | null;
  /** At most three, of 7 days, commonest first. */
  top_errors: ErrorGroup[];
  /** These are of the current version. */
  version: string;
  status: SkillListing['status'];
  owner: string | null;
  group: string | null;
  latency_goal_ms: number | null;
}

export interface HealthList extends Basis {
  /** Worst first, then those without a score. */
  items: SkillHealth[];
}

export interface Point extends Figures {
  /** ISO 8601: the start of the step. */
  at: string;
  per_minute: number;
}

export interface Series extends Basis {
  range: Range;
  step_ms: number;
  totals: Figures;
  /** One for every step, oldest first. The last is still running. */
  points: Point[];
}

export interface SkillStats extends Series {
  id: string;
  /** Busiest first. `share` is from 0 to 1. */
  versions: { version: string; calls: number; failed: number; share: number }[];
  /** At most three, of this range. */
  top_errors: ErrorGroup[];
}

/** A workflow or a script is one call in its totals and points. The heat map counts every call of a skill. */
export interface Overview extends Series {
  /** The calls that workflows, scripts and other skills made. */
  nested_calls: number;
  /** The 20 skills with most failures. Each array has one number for each of `points`. */
  heat_map: { id: string; calls: number[]; failed: number[] }[];
  /** How many skills had a failure, shown or not. */
  failing_skills: number;
}

export interface TreeCall extends Omit<CallRecord, 'input' | 'result'> {
  /** 0 for the call that was asked for. */
  depth: number;
  /** From that call's start. */
  offset_ms: number;
}

export interface CallTree {
  /** In the order of a waterfall's rows: each call, then those that it made, by start. */
  items: TreeCall[];
  /** From the first start to the last known end. */
  duration_ms: number;
  /** There were more than 500 calls. */
  truncated: boolean;
}
