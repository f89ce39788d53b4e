import { ownerOf } from '../../../core/caller.js';
import type { Cancellation } from '../../../core/cancellation.js';
import { type ErrorCode, SkillError } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import type { CallResult, Failure } from '../../../core/result.js';
import { parseRef } from '../../../core/skill-ref.js';
import { pause } from '../../../pipeline/pause.js';
import { UNDO_PREFIX } from './outcome.js';
import type { Target } from './plan.js';
import type { RunContext } from './run-parts.js';

/** What a call needs of the run that makes it, which may be a script's. */
interface Invoker extends Pick<RunContext, 'services' | 'call' | 'skill'> {
  project: Pick<RunContext['project'], 'db'>;
  control: Pick<RunContext['control'], 'mayStart'>;
}

export interface StepInvocation {
  name: string;
  target: Target;
  input: Json;
  cancellation: Cancellation;
  /** When, on the clock of `performance.now()`, a refusal becomes final. */
  giveUpAt: number;
  /** A call by an earlier start holds its key. */
  outstanding: boolean;
}

/** The call that holds a step's key. It has no result while it is queued or running. */
export interface KeyHolder {
  id: string;
  result: CallResult | undefined;
}

const NO_ROOM: ReadonlySet<ErrorCode> = new Set(['OVERLOADED', 'RATE_LIMITED']);
const MIN_RETRY_MS = 25;

/** Waits out refusals for want of room. Gives undefined if the run halts meanwhile. */
export async function invokeStep(run: Invoker, invocation: StepInvocation): Promise<CallResult | undefined> {
  const { name, target, input, cancellation, giveUpAt, outstanding } = invocation;
  const undoing = name.startsWith(UNDO_PREFIX);
  const request = {
    skill: target.ref,
    step: name,
    input,
    cancellation,
    idempotencyKey: target.keyed ? keyOf(run, name) : undefined,
  };
  for (;;) {
    const result = await run.services.invoke(run.call, run.skill, request);
    if (result.ok || result.replayed) return result;
    // A refusal of this call says nothing about the outcome of the earlier one.
    const holder = outstanding ? await keyHolder(run, name, target) : undefined;
    if (holder && holder.id !== result.call_id) {
      if (holder.result) return holder.result;
      throw new SkillError('STORE_UNAVAILABLE', `Call ${holder.id}, of step "${name}", has yet to end.`);
    }
    const waitMs = Math.max(Number(result.error.details.retry_after_ms) || 0, MIN_RETRY_MS);
    if (!wasRefused(result, undoing) || performance.now() + waitMs > giveUpAt) return result;
    await pause(waitMs, cancellation).catch(() => {});
    if (cancellation.reason || !run.control.mayStart(undoing)) return undefined;
  }
}

export async function keyHolder(run: Invoker, name: string, target: Target): Promise<KeyHolder | undefined> {
  const [row] = await run.project.db.read<{ id: string; result: string | null }>(
    'SELECT id, result FROM calls WHERE caller = ? AND skill = ? AND idempotency_key = ?',
    [ownerOf(run.call.caller), parseRef(target.ref).id, keyOf(run, name)],
  );
  return row && { id: row.id, result: row.result === null ? undefined : (JSON.parse(row.result) as CallResult) };
}

function wasRefused({ error }: Failure, undoing: boolean): boolean {
  return error.retryable && (NO_ROOM.has(error.code) || (undoing && error.code === 'CIRCUIT_OPEN'));
}

/** The workflow's id is part of it because a fallback runs under the same call. */
function keyOf({ call, skill }: Invoker, name: string): string {
  return `${call.id}:${skill.id}:${name}`;
}
