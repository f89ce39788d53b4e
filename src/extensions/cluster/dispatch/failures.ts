import { poolOf } from '../../../catalog/worker-pool.js';
import type { Call } from '../../../core/call.js';
import { SkillError } from '../../../core/errors.js';
import type { Failure } from '../../../core/result.js';
import type { Skill } from '../../../core/skill.js';
import { failureOf } from '../../../pipeline/journal/rows.js';

const RETRY_AFTER_MS = 1000;

export function noWorker(skill: Skill, someAlive: boolean): SkillError {
  const pool = poolOf(skill);
  const cause = someAlive
    ? `The workers of the pool "${pool}" were too busy to take this call to "${skill.id}" in time (limits.queue_timeout_ms).`
    : `"${skill.id}" runs in the pool "${pool}", which has no worker. Start one with "skillyard worker --pool ${pool}".`;
  return overloaded(cause, 'limits.queue_timeout_ms');
}

export function queueIsFull({ id }: Skill): SkillError {
  return overloaded(`"${id}" has more calls than its workers can take (limits.queue).`, 'limits.queue');
}

export function workersDied({ id }: Skill, times: number): SkillError {
  return new SkillError('PROCESS_CRASHED', `This call to "${id}" lost its worker ${times} times. It took no effect.`);
}

/** For a call that this node stops waiting for, though it may be running or yet to run. */
export function goesOn(call: Call, why: SkillError | 'runs' | 'resumes'): Failure {
  const { id, traceId, skillId, skill, startedAt, idempotencyKey } = call;
  const keyed = idempotencyKey !== undefined;
  const cause = why instanceof SkillError ? why.message : 'This node has stopped waiting for the worker.';
  const advice = keyed
    ? 'Repeat it with the same idempotency key for its result.'
    : `Do not repeat it: call ${id} in the call log will tell how it ended.`;
  const error = new SkillError('STORE_UNAVAILABLE', `${cause} The call may have run, or may yet. ${advice}`, {
    retryable: keyed,
    details: { ...(!keyed && { effect: 'possible' }), ...(why === 'resumes' && { resumes: true }) },
  });
  const version = skill?.version ?? null;
  return failureOf({ id, trace_id: traceId, skill: skillId, version, attempts: 0, started_at: startedAt }, error);
}

function overloaded(cause: string, limit: string): SkillError {
  return new SkillError('OVERLOADED', `${cause} Nothing ran; try again in ${RETRY_AFTER_MS} ms.`, {
    details: { limit, retry_after_ms: RETRY_AFTER_MS },
  });
}
