import { cancelled } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import type { Skill } from '../../core/skill.js';
import { fail } from './answer.js';
import { crashed } from './death.js';
import { timedOut } from './failures.js';
import type { GuestProcess } from './guest-process.js';
import type { HeldCall, Stop } from './held-call.js';

/** How long code has to stop by itself once its signal aborts. */
const GRACE_MS = 250;
/** The guest's answer may lie behind a large frame that is not read yet. One that never stops sending those is ended. */
const MAX_GRACES = 4;

export interface StopperOptions {
  skill: Skill;
  guest: GuestProcess;
}

/** Stops the calls of one process that time out or are cancelled: first by asking, then by ending the process. */
export class Stopper {
  /** Calls that were told to stop and still may run. */
  count = 0;
  readonly #options: StopperOptions;
  /** In order of deadline, since all have the same timeout. So one timer serves them all. */
  readonly #held: () => ReadonlyMap<number, HeldCall>;
  #timer: NodeJS.Timeout | undefined;

  constructor(options: StopperOptions, held: () => ReadonlyMap<number, HeldCall>) {
    this.#options = options;
    this.#held = held;
  }

  watchDeadlines(): void {
    this.#timer ??= setTimeout(() => this.#expire(), this.#options.skill.manifest.timeout_ms).unref();
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  stop(held: HeldCall, isTimeout: boolean): void {
    const { skill, guest } = this.#options;
    if (held.stop) return;
    const grace = setTimeout(() => this.#endGrace(stop), GRACE_MS);
    const stop: Stop = { timedOut: isTimeout, grace, heard: false, abandoned: false, answered: false, noEffect: false };
    held.stop = stop;
    this.count++;
    guest.channel.notify('abort', { call: held.id, timedOut: isTimeout });
    held.services?.stop(isTimeout || held.call.cancellation.reason === 'timeout');
    // Another call may have caused the timeout by blocking the process. Whether the guest answers tells which.
    const blameIsClear = !isTimeout || (this.#held().size === 1 && !held.unconfirmed);
    if (!skill.manifest.side_effect && blameIsClear) this.answer(held, stop, false);
  }

  /** Fails the call as timed out or cancelled, once. */
  answer(held: HeldCall, stop: Stop, shared: boolean): void {
    if (stop.answered) return;
    stop.answered = true;
    const { noEffect } = stop;
    fail(held, stop.timedOut ? timedOut(this.#options.skill, { shared, noEffect }) : cancelled({ noEffect }));
  }

  /** The function has returned, but work that it started may go on. Only the end of the process rules that out. */
  abandon(stop: Stop): void {
    clearTimeout(stop.grace);
    stop.heard = stop.abandoned = true;
    this.#killIfAbandoned();
  }

  /** Follows the removal of any call from those that are held. */
  onLeft({ stop }: HeldCall): void {
    if (stop) {
      clearTimeout(stop.grace);
      this.count--;
    }
    if (this.count > 0 && this.#held().size > 0) this.#killIfAbandoned();
  }

  #expire(): void {
    // A reply that has arrived in time may be waiting for its turn.
    const { resumed } = this.#options.guest.channel;
    if (resumed) return void resumed.then(() => this.#expire());
    this.#timer = undefined;
    const now = performance.now();
    for (const held of this.#held().values()) {
      if (held.deadline > now) {
        this.#timer = setTimeout(() => this.#expire(), held.deadline - now).unref();
        return;
      }
      this.stop(held, true);
    }
  }

  #endGrace(stop: Stop, graces = 1): void {
    const { resumed } = this.#options.guest.channel;
    if (resumed && !stop.heard && graces < MAX_GRACES) {
      void resumed.then(() => {
        const isHeld = [...this.#held().values()].some((held) => held.stop === stop);
        if (isHeld && !stop.abandoned) stop.grace = setTimeout(() => this.#endGrace(stop, graces + 1), GRACE_MS);
      });
      return;
    }
    stop.abandoned = true;
    if (stop.heard) return this.#killIfAbandoned();
    const what = 'stopped answering, and was ended';
    this.#options.guest.kill(stop.timedOut ? { code: 'TIMEOUT', what } : crashed(what));
  }

  #killIfAbandoned(): void {
    if ([...this.#held().values()].every(({ stop }) => stop?.abandoned)) this.#options.guest.kill();
  }
}

/** Whether the code finished in time, and its reply was already on its way when the abort was sent. */
export function finishedFirst({ heard, timedOut }: Stop, result: unknown, timeoutMs: number): boolean {
  return !heard && (!timedOut || (isObject(result) && Number(result.ms) < timeoutMs));
}
