import type { Call } from '../../core/call.js';
import type { HeldCall } from './held-call.js';

const LOOK_EVERY_MS = 100;
/** How long a process with other calls may take to begin a new one, and to answer a ping. */
const BEGIN_MS = 250;
/** A slow process with no other call is more likely waiting for the CPU than blocked. */
const BEGIN_IDLE_MS = 2000;
const INPUT_CHARACTERS_PER_MS = 5000;
/** A process that is silent for this long is assumed to be blocking the calls that it has begun. */
const STUCK_MS = 1000;
const MAX_MOVES = 2;

const moves = new WeakMap<Call, number>();

export interface Watched {
  attempts(): HeldCall[];
  /** How much the host has read from the guest. NaN while reading is paused. */
  bytesRead: () => number;
  ping(): void;
  /** The guest has not begun this call, and never will. */
  onLate(attempt: HeldCall): void;
  onStuck(): void;
}

/**
 * The time, on the machine's monotonic clock, after which the guest must not begin this call. The guest says `began`
 * first and reads the clock second, so silence past that time proves that the call can run elsewhere without running twice.
 */
export function beginByOf(call: Call, idle: boolean): number | undefined {
  if ((moves.get(call) ?? 0) >= MAX_MOVES) return undefined;
  return monotonicMs() + (idle ? BEGIN_IDLE_MS : BEGIN_MS) + Math.ceil(call.inputJson.length / INPUT_CHARACTERS_PER_MS);
}

/** A call that was moved too often gets a process to itself. */
export function noteMove(call: Call): void {
  const count = (moves.get(call) ?? 0) + 1;
  moves.set(call, count);
  call.attempt.alone ||= count >= MAX_MOVES;
}

/** Notices that a process's thread is blocked, as by a runaway regular expression. */
export class BlockWatch {
  blocked = false;
  readonly #watched: Watched;
  #timer: NodeJS.Timeout | undefined;
  #heard = false;
  /** Count checks, not time, so that a pause of the host is not mistaken for a silent guest. */
  #looksSincePing: number | undefined;

  constructor(watched: Watched) {
    this.#watched = watched;
  }

  /** It stops by itself once the process holds no call. */
  start(): void {
    this.#timer ??= setInterval(() => {
      if (this.#watched.attempts().length === 0) return this.#stop();
      afterAllIsRead(this.#watched.bytesRead, (now) => this.#look(now));
    }, LOOK_EVERY_MS).unref();
  }

  /** The guest's thread has shown that it runs. */
  hear(): void {
    this.#heard = true;
    this.blocked = false;
    this.#looksSincePing = undefined;
  }

  #stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #look(now: number): void {
    const attempts = this.#watched.attempts();
    const late = attempts.filter(({ unconfirmed, beginBy = Infinity, stop }) => unconfirmed && beginBy < now && !stop);
    if (this.#looksSincePing !== undefined) this.#looksSincePing++;
    else if (late.length > 0 || (!this.#heard && attempts.length > 1)) {
      this.#looksSincePing = 0;
      this.#watched.ping();
    }
    this.#heard = false;
    const silentMs = (this.#looksSincePing ?? 0) * LOOK_EVERY_MS;
    this.blocked ||= late.length > 0 || silentMs > BEGIN_MS;
    for (const attempt of late) this.#watched.onLate(attempt);
    if (silentMs >= STUCK_MS) this.#watched.onStuck();
  }
}

/** Calls `then` with the present time, if one turn of the event loop shows that all that was written before is read. */
export function afterAllIsRead(bytesRead: () => number, then: (now: number) => void): void {
  const [now, read] = [monotonicMs(), bytesRead()];
  setImmediate(() => bytesRead() === read && then(now));
}

/** Unlike `performance.now()`, it is the same in every process. Unlike `Date.now()`, it is never set back. */
export function monotonicMs(): number {
  return Number(process.hrtime.bigint() / 1_000_000n);
}
