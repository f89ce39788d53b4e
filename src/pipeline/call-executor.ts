import { type Call, type CallRequest, type CallWatcher, Suspended } from '../core/call.js';
import { ownerOf } from '../core/caller.js';
import { asSkillError, type ErrorCode, SkillError } from '../core/errors.js';
import { IdSource } from '../core/ids.js';
import { LARGE_BYTES, noteSmallCall } from '../core/large-values/turns.js';
import type { Log } from '../core/log.js';
import type { CallResult, Failure, Success } from '../core/result.js';
import { IndexedSet } from '../core/indexed-set.js';
import type { Statement } from '../store/database.js';
import type { CallLog } from '../telemetry/call-log.js';
import type { Metrics } from '../telemetry/metrics/metrics.js';
import type { Tracing } from '../telemetry/tracing/tracing.js';
import type { BacklogLimit } from './backlog.js';
import { type CallIdentity, createCall } from './create-call.js';
import { timeoutIfCutOff } from './cut-off.js';
import { eventsNotStored } from './events-not-stored.js';
import type { EventOutbox } from './job-hooks.js';
import type { Journal } from './journal/journal.js';
import type { LogFollowers } from './log-followers.js';
import { failure, success } from './results.js';
import { Answered, type Handler, Repeat } from './stage.js';

const NO_ROOM: ReadonlySet<ErrorCode> = new Set(['OVERLOADED', 'CIRCUIT_OPEN', 'STORE_UNAVAILABLE']);
const NONE: Statement[] = [];

export interface CallExecutorOptions {
  path: Handler;
  journal: Journal;
  callLog: CallLog;
  log: Log;
  followers: LogFollowers;
  metrics: Metrics;
  tracing: Tracing | undefined;
  outbox: EventOutbox;
  /** Of async calls. */
  backlog: BacklogLimit;
  onResult: (result: CallResult, call: Call) => void;
}

/** The outermost stage: it makes a call of a request, sends it down the path, records it, and never rejects. */
export class CallExecutor {
  readonly #parts: CallExecutorOptions;
  readonly #ids = new IdSource();
  readonly #running = new IndexedSet<Call>();
  readonly #watchers: CallWatcher[] = [];
  #closing = false;
  #onDrained: (() => void) | undefined;

  constructor(parts: CallExecutorOptions) {
    this.#parts = parts;
  }

  get running(): Iterable<Call> {
    return this.#running;
  }

  watch(watcher: CallWatcher): void {
    this.#watchers.push(watcher);
  }

  /** `refusal` is a reason, known beforehand, not to run it. */
  call(request: CallRequest, refusal?: SkillError): Promise<CallResult> {
    return this.run(this.createCall(request, 'direct'), refusal);
  }

  async submit(request: CallRequest): Promise<{ ok: true; call_id: string } | Failure> {
    const call = this.createCall(request, 'queued');
    const { tracing, metrics } = this.#parts;
    let refusal: Failure | undefined;
    this.#running.add(call);
    tracing?.start(call);
    try {
      if (this.#closing) throw shuttingDown();
      await this.#parts.backlog.reserve(1, ownerOf(call.caller));
      await this.#parts.path(call);
      return { ok: true, call_id: call.id };
    } catch (error) {
      if (error instanceof Repeat) return { ok: true, call_id: error.firstCallId };
      refusal = this.#failure(call, error, Date.now() - call.startedAt);
      this.#parts.callLog.add(call, refusal);
      metrics.record(call, refusal);
      return refusal;
    } finally {
      tracing?.end(call, refusal);
      this.#leave(call);
    }
  }

  createCall(request: CallRequest, mode: Call['mode'], stored?: CallIdentity): Call {
    return createCall(request, mode, stored, this.#ids, this.#parts.tracing);
  }

  async run(call: Call, refusal?: SkillError): Promise<CallResult> {
    const { path, onResult, followers, metrics, tracing } = this.#parts;
    const start = performance.now();
    let result: CallResult;
    let suspension: Suspended | undefined;
    this.#running.add(call);
    if (call.onLog) followers.add(call.id, call.onLog);
    tracing?.start(call);
    const trace = tracing?.of(call);
    for (const watcher of this.#watchers) watcher.onStart(call);
    try {
      if (refusal) throw refusal;
      // A call that is being drained may still invoke others.
      if (this.#closing && !call.lineage?.chain.length) throw shuttingDown();
      const output = await path(call);
      if (call.onLog) followers.remove(call.id);
      result = success(call, output, elapsedMs(start));
    } catch (error) {
      // The stack of an internal error, which is logged next, is for the operator alone.
      if (call.onLog) followers.remove(call.id);
      if (error instanceof Answered) result = { ...error.result, duration_ms: elapsedMs(start) };
      else if (error instanceof Repeat && error.result) result = { ...error.result, replayed: true };
      else result = this.#failure(call, error, elapsedMs(start));
      if (error instanceof Suspended && call.journal.resumable) suspension = error;
    }
    if (call.inputJson.length < LARGE_BYTES && !call.attempt.largeOutput) noteSmallCall(start + result.duration_ms);
    const recording = this.#record(call, result, suspension);
    if (recording && (await recording) === false && result.ok && this.#hasDeliveries(call, result))
      result = this.#failure(call, eventsNotStored(call), elapsedMs(start));
    if (!call.received && (call.mode !== 'job' || !isPostponed(call, result))) metrics.record(call, result);
    // A worker may be handed a call that it sent itself, whose trace then takes the place of this one.
    if (tracing?.of(call) === trace) tracing?.end(call, result);
    else trace?.end(result);
    for (const watcher of this.#watchers) watcher.onEnd(call, result);
    onResult(result, call);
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

  /** Gives a promise only where the caller must not be answered before the commit. It gives false if that failed. */
  #record(call: Call, result: CallResult, suspension: Suspended | undefined): Promise<unknown> | undefined {
    const { journal, callLog, outbox } = this.#parts;
    const deliveries = call.attempt.events && result.ok && !result.replayed ? outbox.deliveriesOf(call) : NONE;
    journal.endEffect(call, result);
    if (!call.journal.hasRow) {
      if (deliveries.length > 0 && !call.journal.effect) return this.#publish(call, result, deliveries);
      if (!call.away && !call.received) callLog.add(call, result);
      return deliveries.length > 0 ? journal.persist(deliveries, true) : undefined;
    }
    if (suspension && !result.ok) return journal.suspend(call, result, suspension.waitsFor);
    return isPostponed(call, result) ? journal.requeue(call) : journal.finish(call, result, deliveries);
  }

  /** A call that has changed nothing can be made again, so events that the store refuses are not kept for later. */
  async #publish(call: Call, result: CallResult, deliveries: Statement[]): Promise<boolean> {
    const stored = await this.#parts.journal.tryWrite(deliveries, true);
    if (call.received) return stored;
    this.#parts.callLog.add(call, stored ? result : this.#failure(call, eventsNotStored(call), result.duration_ms));
    return stored;
  }

  #hasDeliveries(call: Call, { replayed }: Success): boolean {
    return !replayed && this.#parts.outbox.deliveriesOf(call).length > 0;
  }

  #leave(call: Call): void {
    call.attempt.outputRoom?.();
    this.#running.delete(call);
    if (this.#running.size === 0) this.#onDrained?.();
  }

  #failure(call: Call, thrown: unknown, durationMs: number): Failure {
    let error = timeoutIfCutOff(call, asSkillError(thrown));
    for (const secrets of call.invokerSecrets ?? []) error = secrets.maskError(error);
    const { id: call_id, traceId: trace_id, skillId: skill } = call;
    if (error.code === 'INTERNAL_ERROR') {
      const message = (error.cause as Error | undefined)?.stack ?? error.message;
      this.#parts.log({ level: 'error', skill, call_id, trace_id, message });
    }
    return failure(call, error, durationMs);
  }
}

/** An accepted async call is not failed for want of room or time: it goes back to the queue. */
export function isPostponed(call: Call, result: CallResult): boolean {
  if (!call.journal.resumable || result.ok) return false;
  const { code } = result.error;
  const shutdown = call.cancellation.reason === 'shutdown';
  // A workflow that has begun is always taken up again, since only it can finish or undo its steps.
  if (call.skill?.traits.resumable && call.attempt.began) return shutdown || code === 'STORE_UNAVAILABLE';
  if (call.mode !== 'job' || call.attempt.effectPossible) return false;
  return shutdown || NO_ROOM.has(code) || (call.resumed && result.error.retryable);
}

function elapsedMs(start: number): number {
  return Math.round((performance.now() - start) * 1000) / 1000;
}

function shuttingDown(): SkillError {
  return new SkillError('OVERLOADED', 'Skillyard is shutting down. Nothing ran; try again once it is back.', {
    details: { retry_after_ms: 1000 },
  });
}
