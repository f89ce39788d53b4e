import type { Call } from '../../core/call.js';
import { afterAllIsRead, monotonicMs } from './block-watch.js';
import type { GuestProcess } from './guest-process.js';
import type { HeldCall } from './held-call.js';

const MAX_CALLS = 16;
/** A process is handed no more work than it is expected to do in this time. */
export const AHEAD_MS = 5;
/** A call that has not begun by then goes back to the pool. This is less than a point of priority is worth. */
const BEGIN_MS = 50;
/** A call that has less left of its time in the queue stays there, where that time is watched. */
const LEAST_WAIT_LEFT_MS = 1000;
const MAX_INPUT_CHARACTERS = 16 * 1024;
/** The weight of the latest call in the average. */
const WEIGHT = 1 / 8;

const takenBack = new WeakSet<Call>();

/** Not a call whose last checks and records must come just before it begins, nor one that has come back once. */
export function mayGoAhead(call: Call): boolean {
  const { attempt, beforeBegin, inputJson } = call;
  if (beforeBegin || attempt.alone || inputJson.length > MAX_INPUT_CHARACTERS || takenBack.has(call)) return false;
  return attempt.waitUntil - performance.now() > LEAST_WAIT_LEFT_MS;
}

export function wasTakenBack(call: Call): boolean {
  return takenBack.has(call);
}

/**
 * Calls that were sent to a process while it runs another, so that it need not sleep and be woken between them.
 *
 * The guest begins one only after it has written its answer to the one before, and has then read the clock. So until
 * that answer is read, the call can safely run elsewhere once the process is dead, or once its `beginBy` has passed.
 */
export class NextCalls {
  /** How long recent calls took. It starts high, so that a process must first show that its calls are quick. */
  callMs = BEGIN_MS;
  readonly #guest: GuestProcess;
  readonly #rerun: (held: HeldCall) => void;
  #calls: HeldCall[] = [];
  #forbidden = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(guest: GuestProcess, rerun: (held: HeldCall) => void) {
    this.#guest = guest;
    this.#rerun = rerun;
  }

  get size(): number {
    return this.#calls.length;
  }

  get beginBy(): number {
    return monotonicMs() + BEGIN_MS;
  }

  /** Whether a call behind so many others is likely to begin within `ms`. */
  fits(others: number, ms: number): boolean {
    return !this.#forbidden && others <= MAX_CALLS && others * this.callMs < ms;
  }

  /** For a process that writes straight to its descriptors. Only pauses between its calls show which one wrote. */
  forbid(): void {
    this.#forbidden = true;
  }

  record(ms: number): void {
    this.callMs += (Math.min(ms, BEGIN_MS) - this.callMs) * WEIGHT;
  }

  add(held: HeldCall): void {
    this.#calls.push(held);
    this.#timer ??= setInterval(() => this.#look(), BEGIN_MS / 2).unref();
  }

  /** The call that the guest may begin now that it has answered the one before. */
  shift(): HeldCall | undefined {
    return this.#calls.shift();
  }

  /** Asks the guest to decline the call. It stays here until it is known whether that came in time. */
  withdraw({ id }: HeldCall): void {
    this.callMs = BEGIN_MS;
    this.#guest.channel.notify('abort', { call: id, timedOut: false });
  }

  withdrawAll(): void {
    for (const held of this.#calls) this.withdraw(held);
  }

  /** Runs elsewhere those calls of which the caller knows that they will never begin here. */
  takeBack(neverBegins: (held: HeldCall) => boolean): void {
    const taken = this.#calls.filter(neverBegins);
    this.#calls = this.#calls.filter((held) => !taken.includes(held));
    for (const held of taken) this.giveUp(held);
  }

  /** Runs elsewhere a call that has left this line and did not begin. */
  giveUp(held: HeldCall): void {
    this.callMs = BEGIN_MS;
    takenBack.add(held.call);
    held.call.cancellation.off(held.onCancel);
    this.#rerun(held);
  }

  #look(): void {
    if (this.#calls.length === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
      return;
    }
    afterAllIsRead(
      () => this.#guest.bytesRead,
      (now) => this.#guest.garbled || this.takeBack(({ beginBy = Infinity }) => beginBy < now),
    );
  }
}
