import { asSkillError, type ErrorBody } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import type { Degraded } from '../../../core/result.js';

/** How one call of a step ended for good. Plain JSON, since the journal keeps it. */
export type Outcome = { output: Json; degraded?: Degraded | undefined; error?: undefined } | FailedOutcome;

export interface FailedOutcome {
  /** As the workflow's own caller would get it. */
  error: ErrorBody;
  /** The failed call's own code. */
  cause: string;
  effectPossible?: boolean;
}

/** Before the name of the call that a compensation undoes. */
export const UNDO_PREFIX = 'undo:';

/** Names one call of a step, in messages, in the journal and in its key. */
export function callName(stepId: string, index: number | undefined): string {
  return index === undefined ? stepId : `${stepId}[${index}]`;
}

/** A failure of the workflow's own, such as an expression's. */
export function ownFailure(thrown: unknown): FailedOutcome {
  const error = asSkillError(thrown).toJSON();
  return { error, cause: error.code };
}
