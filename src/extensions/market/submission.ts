import type { PermissionChange } from '../../authoring/packages/permissions.js';
import type { Coverage, Latency, TestCase } from '../../authoring/testing/report.js';
import type { Manifest } from '../../core/manifest.js';
import type { Problem } from '../../core/problem.js';

export const STATUSES = ['checking', 'failed', 'in_review', 'releasing', 'released', 'rejected', 'withdrawn'] as const;
export type Status = (typeof STATUSES)[number];

/** What the caller may do in the marketplace. */
export interface MarketRights {
  may_submit: boolean;
  may_review: boolean;
  may_install: boolean;
  max_bytes: number;
}

/** What a submitter says of a skill. Owner and goal default to the manifest's. */
export interface Statement {
  purpose: string;
  owner?: string | undefined;
  latency_goal_ms?: number | undefined;
}

export interface Submission {
  id: string;
  status: Status;
  skill: string;
  version: string;
  kind: Manifest['kind'];
  description: string;
  purpose: string;
  owner: string;
  latency_goal_ms: number;
  digest: string;
  signer?: string;
  submitter: string;
  /** The submitter's. */
  tenant?: string;
  submitted_at: string;
  /** Who approved, rejected or withdrew it. */
  decided_by?: string;
  decided_at?: string;
  /** Why it was rejected, or why its last release was undone. */
  reason?: string;
  /** The share that it was released to, if not to all. */
  canary_percent?: number;
  /** Once it is released: its share of the calls now, and whether it is the current version. */
  traffic?: { percent: number; current: boolean };
}

export interface QualityReport {
  ok: boolean;
  passed: number;
  failed: number;
  skipped: number;
  problems: Problem[];
  /** Failures first. A long list is cut; the counts are whole. */
  cases: TestCase[];
  coverage?: Coverage;
  /** Its goal is the submission's. */
  latency?: Latency;
}

export interface SubmittedFile {
  path: string;
  bytes: number;
  /** Against the earlier version, for a caller who may read that. For anyone else, `added`. */
  change: 'added' | 'changed' | 'removed' | 'same';
}

export interface FileView extends SubmittedFile {
  /** Absent for a file that is removed, or is not text. */
  text?: string;
  earlier_text?: string;
  /** The hunks of a unified diff, for a changed text that is not too unlike the earlier one. */
  diff?: string;
}

/** How it differs from the current version or, once it is decided, from the version that was current then. */
export interface Changes {
  /** Absent for a new skill. */
  against?: string;
  /** Whether the caller may read the earlier version's files, so that `files` are compared with them. */
  files_compared: boolean;
  permissions: PermissionChange[];
  /** For a reviewer. */
  roles?: PermissionChange;
  /** Only with `files_compared`. */
  libraries?: PermissionChange;
}

/** What releasing it would change in the project as it is now. */
export interface ReleaseReview {
  /** Names this review. An approval sends it back, and is refused if the project has changed in between. */
  basis: string;
  folder: string;
  /** The version that serves now, which all else is compared with. */
  current?: { version: string; folder: string; owner?: string };
  permissions: PermissionChange[];
  /** The roles that may call it. Admins always may. */
  roles: PermissionChange;
  libraries: PermissionChange;
  /** Each secret that it asks for, whether the current version holds a grant of it, and whether a grant would give it a value. */
  secrets: { name: string; granted_now: boolean; has_value: boolean }[];
  /** The rollout that its release would end. */
  ends_rollout?: { version: string; percent: number };
  /** What it takes over, and whatever else deserves a second look. */
  warnings: string[];
  /** Why this caller cannot release it now. */
  blockers: string[];
}

export interface SubmissionDetail extends Submission {
  report?: QualityReport;
  files: SubmittedFile[];
  /** For a reviewer, while it is in review. */
  review?: ReleaseReview;
  changes?: Changes;
  /** Why a reviewer cannot approve it, while it is in review. */
  blockers?: string[];
  /** `call` says whether the caller's roles allow the released version. */
  may: { approve: boolean; reject: boolean; withdraw: boolean; grant_secrets: boolean; call: boolean };
}

export interface Approval {
  digest: string;
  basis: string;
  /** Without it, the version gets all calls. */
  canary_percent?: number | undefined;
  allow_major?: boolean | undefined;
  grant_secrets?: boolean | undefined;
}

/** A released version that another project can install. */
export interface Offer extends Pick<Submission, 'version' | 'description' | 'purpose' | 'owner' | 'digest' | 'signer'> {
  /** The skill's. */
  id: string;
  released_at: string;
  current: boolean;
}
