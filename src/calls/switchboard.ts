import type { CallLog } from '../observe/call-log.js';
import type { Call, CallRequest } from '../skill/call.js';
import { Cancellation } from '../skill/cancellation.js';
import { asSkillError, SkillError } from '../skill/errors.js';
import { IdSource } from '../skill/ids.js';
import type { Json } from '../skill/json.js';
import type { Log } from '../skill/log.js';
import type { CallResult, Failure, Success } from '../skill/result.js';
import { parseRef } from '../skill/skill-ref.js';
import type { Journal } from './journal/journal.js';
import { type Handler, Repeat } from './stage.js';

const DEFAULT_PRIORITY = 50;

export interface SwitchboardParts {
  path: Handler;
  journal: Journal;
  callLog: CallLog;
  log: Log;
  onResult(result: CallResult): void;
}

/** The outermost stage: it makes a call of a request, sends it down the path, records it, and never rejects. */
export class Switchboard {
  readonly #parts: SwitchboardParts;
  readonly #ids = new IdSource();
  readonly #running = new Set<Call>();
  #closing = false;
  #onDrained: (() => void) | undefined;

  constructor(parts: SwitchboardParts) {
    this.#parts = parts;
  }

  call(request: CallRequest): Promise<CallResult> {
    return this.run(this.createCall(request, 'direct'));
  }

  /** `refusal` is a reason, known beforehand, not to accept it. */
  async submit(request: CallRequest, refusal?: SkillError): Promise<{ ok: true; call_id: string } | Failure> {
    const call = this.createCall(request, 'queued');
    this.#running.add(call);
    try {
      if (this.#closing || refusal) throw refusal ?? shuttingDown();
      await this.#parts.path(call);
      return { ok: true, call_id: call.id };
    } catch (error) {
      if (error instanceof Repeat) return { ok: true, call_id: error.firstCallId };
      const result = this.#failure(call, error, Date.now() - call.startedAt);
      this.#parts.callLog.add(call, result);
      return result;
    } finally {
      this.#leave(call);
    }
  }

  /** `stored` gives an async call the identity that it was accepted under. */
  createCall(request: CallRequest, mode: Call['mode'], stored?: Pick<Call, 'id' | 'traceId' | 'startedAt'>): Call {
    const startedAt = stored?.startedAt ?? Date.now();
    const { id: skillId, range } = parseRef(String(request.skill));
    return {
      id: stored?.id ?? this.#ids.callId(startedAt),
      traceId: stored?.traceId ?? this.#ids.traceId(request.traceparent),
      skillId,
      versionRange: range,
      caller: request.caller,
      idempotencyKey: request.idempotencyKey ?? undefined,
      priority: request.priority ?? DEFAULT_PRIORITY,
      sessionId: request.sessionId ?? undefined,
      onProgress: request.onProgress,
      startedAt,
      mode,
      cancellation: request.cancellation ?? new Cancellation(),
      input: request.input,
      sentDigest: undefined,
      inputJson: '',
      skill: undefined,
      attempts: 0,
      began: false,
      beforeBegin: undefined,
      effectPossible: false,
      journalled: mode === 'job',
      orphaned: false,
      waitUntil: 0,
      alone: false,
      repairs: undefined,
      degraded: undefined,
    };
  }

  async run(call: Call): Promise<CallResult> {
    const { path, journal, callLog, onResult } = this.#parts;
    const start = performance.now();
    let result: CallResult;
    this.#running.add(call);
    try {
      if (this.#closing) throw shuttingDown();
      const output = await path(call);
      result = success(call, output, elapsedMs(start));
    } catch (error) {
      const replayed = error instanceof Repeat && error.result;
      result = replayed ? { ...replayed, replayed: true } : this.#failure(call, error, elapsedMs(start));
    }
    if (!call.journalled) {
      callLog.add(call, result);
    } else {
      const written = isPostponed(call, result) ? journal.requeue(call) : journal.finish(call, result);
      if (written) await written;
    }
    onResult(result);
    this.#leave(call);
    return result;
  }

  /** Refuses new calls, gives running ones `graceMs` to finish, then cancels them. */
  async drain(graceMs: number): Promise<void> {
    this.#closing = true;
    if (this.#running.size === 0) return;
    const timer = setTimeout(() => {
      for (const call of this.#running) call.cancellation.cancel('shutdown');
    }, graceMs);
    await new Promise<void>((resolve) => (this.#onDrained = resolve));
    clearTimeout(timer);
  }

  #leave(call: Call): void {
    this.#running.delete(call);
    if (this.#running.size === 0) this.#onDrained?.();
  }

  #failure(call: Call, thrown: unknown, durationMs: number): Failure {
    const error = asSkillError(thrown);
    const { id: call_id, traceId: trace_id, skillId: skill } = call;
    if (error.code === 'INTERNAL_ERROR') {
      const message = (error.cause as Error | undefined)?.stack ?? error.message;
      this.#parts.log({ level: 'error', skill, call_id, trace_id, message });
    }
    return {
      ok: false,
      error: error.toJSON(),
      skill,
      ...(call.skill && { version: call.skill.version }),
      call_id,
      trace_id,
      attempts: call.attempts,
      duration_ms: durationMs,
      ...(call.repairs && { repairs: call.repairs }),
    };
  }
}

/** An accepted async call is not failed for want of room or time: it goes back to the queue. */
export function isPostponed(call: Call, result: CallResult): boolean {
  if (call.mode !== 'job' || result.ok || call.effectPossible) return false;
  const { code } = result.error;
  return code === 'OVERLOADED' || code === 'STORE_UNAVAILABLE' || call.cancellation.reason === 'shutdown';
}

function success(call: Call, output: Json, durationMs: number): Success {
  const result: Success = {
    ok: true,
    output,
    skill: call.skillId,
    version: call.skill?.version ?? '',
    call_id: call.id,
    trace_id: call.traceId,
    attempts: call.attempts,
    duration_ms: durationMs,
  };
  if (call.repairs) result.repairs = call.repairs;
  if (call.degraded) result.degraded = call.degraded;
  return result;
}

function elapsedMs(start: number): number {
  return Math.round((performance.now() - start) * 1000) / 1000;
}

function shuttingDown(): SkillError {
  return new SkillError('OVERLOADED', 'Skillyard is shutting down. Nothing ran; try again once it is back.', {
    details: { retry_after_ms: 1000 },
  });
}
