import type { SkillError } from '../../core/errors.js';
import type { WaitQueue } from '../../core/wait-queue.js';
import type { Member } from './pooled-process.js';

export interface Lane {
  /** How deeply its calls are nested. */
  readonly depth: number;
  /** Its calls need a process to themselves. */
  readonly alone: boolean;
  readonly queue: WaitQueue<Member>;
}

/**
 * The calls that wait for one pool. Deeper ones go first, since other calls wait on them, and then those that must be
 * alone, since they have had one turn already.
 */
export class Lanes {
  readonly #createQueue: () => WaitQueue<Member>;
  readonly #lanes: Lane[] = [];

  constructor(createQueue: () => WaitQueue<Member>) {
    this.#createQueue = createQueue;
  }

  get size(): number {
    let size = 0;
    for (const { queue } of this.#lanes) size += queue.size;
    return size;
  }

  /** Those with calls, in order of their turn. */
  get busy(): Lane[] {
    return this.#lanes.filter(({ queue }) => queue.size > 0);
  }

  queueOf(depth: number, alone: boolean): WaitQueue<Member> {
    const known = this.#lanes.find((lane) => lane.depth === depth && lane.alone === alone);
    if (known) return known.queue;
    const queue = this.#createQueue();
    this.#lanes.push({ depth, alone, queue });
    this.#lanes.sort((a, b) => b.depth - a.depth || Number(b.alone) - Number(a.alone));
    return queue;
  }

  /** Gives these members' free places to waiting calls. */
  dispatch(members: readonly Member[]): void {
    let drained: Member | undefined;
    for (const { depth, alone, queue } of this.#lanes) {
      for (const member of members) {
        if (queue.size === 0) break;
        if (!member.serving || (member === drained && !alone)) continue;
        while (member.hasRoom(alone, depth) && queue.grant(member)) member.reserve(alone);
      }
      // One process is left to run empty, or steady traffic would keep those who need it waiting for ever.
      if (alone && queue.size > 0) drained ??= members.findLast(({ serving, floor }) => serving && floor <= depth);
    }
  }

  rejectAll(error: SkillError): void {
    for (const { queue } of this.#lanes) queue.rejectAll(error);
  }
}
