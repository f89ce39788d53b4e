import type { Caller } from './caller.js';
import type { Cancellation } from './cancellation.js';
import { SkillError } from './errors.js';
import type { Json } from './json.js';
import type { Degraded, Repair } from './result.js';
import type { Skill } from './skill.js';

export interface Progress {
  done: number;
  total?: number;
  message?: string;
}

/** What a door hands to the call path. The path checks every value, so a door passes on what it was given. */
export interface CallRequest {
  /** `id`, `id@1.2.0` or `id@^1`. */
  skill: string;
  input: unknown;
  caller: Caller;
  idempotencyKey?: string | undefined;
  /** 0 to 100, higher first. */
  priority?: number | undefined;
  sessionId?: string | undefined;
  /** A W3C `traceparent` to continue. */
  traceparent?: string | undefined;
  cancellation?: Cancellation | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
}

/** A request on its way through the path. Stages fill in the mutable part. */
export interface Call {
  readonly id: string;
  readonly traceId: string;
  /** The skill as the caller named it, in its two parts. */
  readonly skillId: string;
  readonly versionRange: string | undefined;
  readonly caller: Caller;
  readonly idempotencyKey: string | undefined;
  readonly priority: number;
  readonly sessionId: string | undefined;
  readonly onProgress: ((progress: Progress) => void) | undefined;
  /** Milliseconds since the epoch. */
  readonly startedAt: number;
  /** `queued` while an async call is being accepted, and `job` when its turn has come. */
  readonly mode: 'direct' | 'queued' | 'job';
  cancellation: Cancellation;
  input: unknown;
  /** For a keyed call: a digest of the input as it was sent. */
  sentDigest: string | undefined;
  /** `input` as JSON text, once it is repaired and valid. */
  inputJson: string;
  skill: Skill | undefined;
  /** Attempts so far, the running one included. */
  attempts: number;
  /** Set by a runner as it hands the input to the skill's code: from then on an effect may have happened. */
  began: boolean;
  /** A runner awaits this, where it is set, just before `began`. If it rejects, the attempt ends with that error. */
  beforeBegin: (() => Promise<void>) | undefined;
  /** An attempt failed after it may have changed something. */
  effectPossible: boolean;
  /** The call has a row in the store already, which its result must finish. */
  journalled: boolean;
  /** The caller left while a side effect was under way, so the result is kept for its resend. */
  orphaned: boolean;
  /** When, on the clock of `performance.now()`, this attempt stops waiting for its turn. */
  waitUntil: number;
  /** This attempt must have a process to itself. */
  alone: boolean;
  repairs: Repair[] | undefined;
  degraded: Degraded | undefined;
}

/** Runs one attempt, and holds no policy. It rejects only with a `SkillError`. */
export interface Runner {
  run(skill: Skill, call: Call): Promise<Json>;
}

/** The attempt ended with a process that other calls shared, so the fault may have been one of theirs. */
export class SharedProcessLost extends SkillError {}
