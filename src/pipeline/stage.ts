import type { Call } from '../core/call.js';
import type { Json } from '../core/json.js';
import type { CallResult } from '../core/result.js';

/** The rest of the path. It gives the output, or throws or rejects with a `SkillError`, a `Repeat` or `Answered`. */
export type Handler = (call: Call) => Promise<Json>;

/** Wraps the rest of the path. A stage that a skill has no use for returns `next` itself, and so costs nothing. */
export type Stage = (next: Handler) => Handler;

/** Ends a call that an earlier one answers. An async repeat does not wait for the result. */
export class Repeat extends Error {
  readonly firstCallId: string;
  readonly result: CallResult | undefined;

  constructor(firstCallId: string, result?: CallResult) {
    super('An earlier call answers this one.');
    this.firstCallId = firstCallId;
    this.result = result;
  }
}

/** Ends a call with the result that another node of the cluster gave it. */
export class Answered extends Error {
  readonly result: CallResult;

  constructor(result: CallResult) {
    super('Another node has answered this call.');
    this.result = result;
  }
}

/** The first stage is the outermost. */
export function chain(stages: (Stage | undefined)[], last: Handler): Handler {
  return stages.reduceRight<Handler>((next, stage) => stage?.(next) ?? next, last);
}
