import type { Call } from '../../core/call.js';
import { WaitQueue } from '../../core/wait-queue.js';
import type { Session } from './session.js';

const IDLE_MS = 60_000;
const MAX_IDLE = 32;

/** One workspace's turn, and the session that its last command left. */
export interface Turn {
  session: Session | undefined;
}

interface Slot extends Turn {
  busy: boolean;
  queue: WaitQueue<void>;
  timer: NodeJS.Timeout | undefined;
}

/** Lets the calls to one workspace take turns, and keeps its session warm between them. */
export class Sessions {
  /** The one that was used longest ago comes first. */
  readonly #slots = new Map<string, Slot>();

  async inTurn<Value>(key: string, call: Call, capacity: number, work: (turn: Turn) => Promise<Value>): Promise<Value> {
    const slot = this.#slots.get(key) ?? newSlot(call.skillId);
    this.#slots.delete(key);
    this.#slots.set(key, slot);
    if (slot.busy) await slot.queue.wait(call, capacity);
    slot.busy = true;
    clearTimeout(slot.timer);
    try {
      return await work(slot);
    } finally {
      if (slot.queue.size > 0) slot.queue.grant(undefined);
      else this.#rest(key, slot);
    }
  }

  close(): void {
    for (const [key, slot] of this.#slots) this.#drop(key, slot);
  }

  #rest(key: string, slot: Slot): void {
    slot.busy = false;
    slot.timer = setTimeout(() => this.#drop(key, slot), IDLE_MS).unref();
    if (this.#slots.size <= MAX_IDLE) return;
    for (const [oldKey, old] of [...this.#slots].filter(([, { busy }]) => !busy).slice(0, -MAX_IDLE))
      this.#drop(oldKey, old);
  }

  #drop(key: string, slot: Slot): void {
    clearTimeout(slot.timer);
    this.#slots.delete(key);
    void slot.session?.bash.end();
  }
}

function newSlot(skill: string): Slot {
  const queue = new WaitQueue<void>(skill, () => 'Commands in one workspace take turns. Name another "workspace".');
  return { session: undefined, busy: false, queue, timer: undefined };
}
