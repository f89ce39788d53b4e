import type { CallRequest, Progress } from '../../core/call.js';
import { asSkillError } from '../../core/errors.js';
import { IdSource } from '../../core/ids.js';
import type { CallResult, Failure } from '../../core/result.js';
import { parseRef } from '../../core/skill-ref.js';
import { untilAborted } from '../../extensions/agent/until-aborted.js';
import type { Runtime } from '../../runtime/runtime.js';
import { callerOf, type User } from './callers.js';
import { optionsOf } from './options.js';

export interface SubmitOptions {
  /** A repeat with the same key and input gets the first result, for 7 days. */
  idempotencyKey?: string;
  /** 0 to 100, higher first. The default is 50. */
  priority?: number;
  sessionId?: string;
  /** A W3C `traceparent` to continue. */
  traceparent?: string;
  /** Calls as this user, not as the operator. */
  as?: User;
}

export interface CallOptions extends SubmitOptions {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export interface CallMethods {
  /** Never rejects for a failed call: look at `ok`. */
  call(skill: string, input?: unknown, options?: CallOptions): Promise<CallResult>;
  /** Stores an async call, which a running `skillyard serve` of this project takes up. */
  submit(skill: string, input?: unknown, options?: SubmitOptions): Promise<{ ok: true; call_id: string } | Failure>;
}

const LATER = 'checked-later';
const SUBMIT = { idempotencyKey: LATER, priority: LATER, sessionId: LATER, traceparent: LATER, as: LATER } as const;
const checkSubmit = optionsOf<SubmitOptions>('submit', SUBMIT);
const checkCall = optionsOf<CallOptions>('call', { ...SUBMIT, signal: 'signal', onProgress: 'function' });

export function callMethods(runtime: Runtime): CallMethods {
  return {
    // Not async, which would cost every call a second promise.
    call(skill, input, options) {
      try {
        const checked = checkCall(options);
        const request = requestOf(skill, input, checked);
        if (!checked.signal) return runtime.call(request);
        return untilAborted(checked.signal, (cancellation) => runtime.call({ ...request, cancellation }));
      } catch (error) {
        return Promise.resolve(refused(skill, error));
      }
    },
    submit(skill, input, options) {
      try {
        return runtime.submit(requestOf(skill, input, checkSubmit(options)));
      } catch (error) {
        return Promise.resolve(refused(skill, error));
      }
    },
  };
}

function requestOf(skill: string, input: unknown, options: CallOptions): CallRequest {
  return {
    skill,
    input,
    caller: callerOf(options.as),
    idempotencyKey: options.idempotencyKey,
    priority: options.priority,
    sessionId: options.sessionId,
    traceparent: options.traceparent,
    onProgress: options.onProgress,
  };
}

/** The result of a call whose options were too wrong to make a request of. */
function refused(skill: unknown, error: unknown): Failure {
  const ids = new IdSource();
  return {
    ok: false,
    error: asSkillError(error).toJSON(),
    skill: parseRef(String(skill)).id,
    call_id: ids.callId(Date.now()),
    trace_id: ids.traceId(undefined),
    attempts: 0,
    duration_ms: 0,
  };
}
