import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Call } from '../../../core/call.js';
import { Cancellation, type CancelReason } from '../../../core/cancellation.js';
import { asSkillError, type ErrorBody, SkillError } from '../../../core/errors.js';
import type { Failure } from '../../../core/result.js';
import type { RunJournal } from './run-journal.js';

/** A call that a person must approve or settle. */
export interface Wait {
  name: string;
  result: Failure;
}

type Journal = Pick<RunJournal, 'failure' | 'spentMs' | 'recordFailure'>;

const MAX_BUSY_MS = 10;

/** Whether a run goes on, and if not, why. */
export class RunControl {
  /** The run will not go forward again. The first reason stands. */
  failure: ErrorBody | undefined;
  /** This process must let go of the run, and another start will carry on. */
  interruption: SkillError | undefined;
  /** It failed for want of time: its own, or that of the call that waits for it. */
  timedOut = false;
  readonly waits: Wait[] = [];
  /** On the clock of `performance.now()`. */
  readonly deadline: number;
  readonly #call: Call;
  readonly #journal: Journal | undefined;
  readonly #noun: string;
  readonly #cancellation: Cancellation;
  readonly #timer: NodeJS.Timeout;
  readonly #listeners = new Set<() => void>();
  #failureRecorded: Promise<void> | undefined;
  #busySince = performance.now();
  #breath: Promise<void> | undefined;

  /** `noun` is what messages call the run. */
  constructor(call: Call, timeoutMs: number, journal: Journal | undefined, noun = 'workflow') {
    this.#noun = noun;
    this.#call = call;
    this.#journal = journal;
    this.#cancellation = call.cancellation;
    this.failure = journal?.failure;
    const leftMs = timeoutMs - (journal?.spentMs ?? 0);
    this.deadline = this.#busySince + leftMs;
    const timeUp = (): void => {
      this.timedOut = !this.failure;
      this.fail(new SkillError('TIMEOUT', `The ${noun} ran out of its ${timeoutMs} ms (timeout_ms).`).toJSON());
    };
    this.#timer = setTimeout(timeUp, Math.max(Math.ceil(leftMs), 0));
    if (call.cancellation.reason) this.#onCancel(call.cancellation.reason);
    else call.cancellation.on(this.#onCancel);
    if (leftMs <= 0) timeUp();
  }

  mayStart(undoing: boolean): boolean {
    return !this.interruption && this.waits.length === 0 && (undoing || !this.failure);
  }

  fail(failure: ErrorBody): void {
    if (this.failure || this.interruption) return;
    this.failure = failure;
    this.#failureRecorded = this.#journal?.recordFailure(failure).catch((error: unknown) => this.interrupt(error));
    this.#notify();
  }

  interrupt(error: unknown): void {
    this.interruption ??= asSkillError(error);
    this.#notify();
  }

  /** `listener` hears of a failure or an interruption, until the returned function is called. */
  onHalt(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Steps that need no I/O would otherwise hold the event loop, and with it every timer and every other call. */
  breathe(): Promise<void> | undefined {
    if (performance.now() - this.#busySince < MAX_BUSY_MS) return undefined;
    return (this.#breath ??= nextTurn().then(() => {
      this.#breath = undefined;
      this.#busySince = performance.now();
    }));
  }

  /** Stops the clock. Whatever comes next must wait for the returned promise. */
  endForward(): Promise<void> | undefined {
    clearTimeout(this.#timer);
    return this.#failureRecorded;
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#cancellation.off(this.#onCancel);
    this.#call.cancellation.off(this.#onCancel);
    if (!this.#call.cancellation.reason) this.#call.cancellation = this.#cancellation;
  }

  readonly #onCancel = (reason: CancelReason): void => {
    if (reason === 'shutdown' && this.#journal) {
      this.interrupt(new SkillError('CANCELLED', 'Skillyard is shutting down.'));
      return;
    }
    if (reason === 'timeout') {
      this.timedOut = !this.failure;
      this.fail(new SkillError('TIMEOUT', `The call that waited for the ${this.#noun} ran out of time.`).toJSON());
    } else {
      this.fail(new SkillError('CANCELLED', `The ${this.#noun} was cancelled.`).toJSON());
    }
    if (!this.#journal) return;
    // A cancellation fires once, and a shutdown must still be heard while the steps are undone.
    this.#call.cancellation = new Cancellation();
    this.#call.cancellation.on(this.#onCancel);
  };

  #notify(): void {
    for (const listener of this.#listeners) listener();
  }
}
