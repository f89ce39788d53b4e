import type { Call } from '../skill/call.js';
import type { Json } from '../skill/json.js';
import type { CallResult } from '../skill/result.js';

/** The rest of the path. It gives the output, or throws or rejects with a `SkillError` or a `Repeat`. */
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

/** The first stage is the outermost. */
export function chain(stages: Stage[], last: Handler): Handler {
  return stages.reduceRight((next, stage) => stage(next), last);
}
