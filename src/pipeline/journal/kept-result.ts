import type { Cancellation } from '../../core/cancellation.js';
import { SkillError } from '../../core/errors.js';
import type { CallResult } from '../../core/result.js';
import type { Database } from '../../store/database.js';
import type { Lease } from '../../store/lease.js';
import { type CallState, waitForCall } from './wait-for-call.js';

/** Time for the node that lost a caller to store the result that a worker gave it. */
const RESULT_WAIT_MS = 5000;
/** How long a repeat waits for an async call that no server has started. */
const QUEUED_WAIT_MS = 30_000;

/** Waits for the result that a repeat of this call gets. Gives undefined if it ended with neither an output nor an effect. */
export async function keptResult(
  store: { db: Database; lease: Lease },
  id: string,
  cancellation: Cancellation,
): Promise<CallResult | undefined> {
  const giveUpAt = Date.now() + QUEUED_WAIT_MS;
  let resultDueAt: number | undefined;
  const hasAnswer = ({ status, binding, result, orphan_digest }: CallState): boolean => {
    if (status === 'queued' && Date.now() > giveUpAt) throw stillQueued(id);
    if (status !== 'done') return status === 'waiting' && Boolean(result);
    const resultIsDue = binding && !result && orphan_digest;
    if (resultIsDue && Date.now() > (resultDueAt ??= Date.now() + RESULT_WAIT_MS)) throw resultLost(id);
    return !resultIsDue;
  };
  const state = await waitForCall(store, id, hasAnswer, cancellation);
  return state?.result && (state.binding || state.status === 'waiting')
    ? (JSON.parse(state.result) as CallResult)
    : undefined;
}

function stillQueued(id: string): SkillError {
  const message = `Async call ${id} holds this key and is still queued. Ask for its result later.`;
  return new SkillError('OVERLOADED', message, { details: { first_call_id: id, retry_after_ms: QUEUED_WAIT_MS } });
}

function resultLost(id: string): SkillError {
  const message = `An identical call, ${id}, ran after its connection was lost, and its result is not kept. Nothing ran again; the call log tells how it ended.`;
  return new SkillError('STORE_UNAVAILABLE', message, { retryable: false, details: { first_call_id: id } });
}
