import type { Call } from '../../core/call.js';
import type { SkillError } from '../../core/errors.js';
import type { WaitQueue } from '../../core/wait-queue.js';
import { AHEAD_MS, mayGoAhead } from '../process/next-calls.js';
import { type PooledProcess, SOON_MS } from './pooled-process.js';

export interface CallQueue {
  /** How deeply its calls are nested. */
  readonly depth: number;
  /** Its calls need a process to themselves. */
  readonly alone: boolean;
  readonly queue: WaitQueue<PooledProcess, Call>;
}

/**
 * The calls that wait for one pool. Deeper ones go first, since other calls wait on them, and then those that must be
 * alone, since they have had one turn already.
 */
export class CallQueues {
  readonly #createQueue: () => WaitQueue<PooledProcess, Call>;
  readonly #queues: CallQueue[] = [];

  constructor(createQueue: () => WaitQueue<PooledProcess, Call>) {
    this.#createQueue = createQueue;
  }

  get size(): number {
    let size = 0;
    for (const { queue } of this.#queues) size += queue.size;
    return size;
  }

  /** The queues that hold calls, highest priority first. */
  get busy(): CallQueue[] {
    return this.#queues.filter(({ queue }) => queue.size > 0);
  }

  queueOf(depth: number, alone: boolean): WaitQueue<PooledProcess, Call> {
    const known = this.#queues.find((each) => each.depth === depth && each.alone === alone);
    if (known) return known.queue;
    const queue = this.#createQueue();
    this.#queues.push({ depth, alone, queue });
    this.#queues.sort((a, b) => b.depth - a.depth || Number(b.alone) - Number(a.alone));
    return queue;
  }

  /** Assigns the free slots of these processes to waiting calls. Direct calls get only the first `width` that serve. */
  dispatch(members: readonly PooledProcess[], width: number): void {
    let drained: PooledProcess | undefined;
    let othersWait = false;
    for (const { depth, alone, queue } of this.#queues) {
      const direct = depth === 0 && !alone;
      // Idle processes come before any real wait behind another call.
      for (const aheadMs of direct && !othersWait ? [SOON_MS, AHEAD_MS] : [0]) {
        let unused = direct ? width : Infinity;
        for (const member of members) {
          if (queue.size === 0 || unused === 0) break;
          if (!member.serving || member.minDepth > depth) continue;
          unused--;
          if (member === drained && !alone) continue;
          while (member.hasRoom(alone, depth) && queue.grant(member)) member.reserve(alone);
          while (member.hasRoomAhead(aheadMs) && queue.grant(member, mayGoAhead)) member.reserve(false);
        }
      }
      othersWait ||= queue.size > 0;
      // Let one process drain. Otherwise steady traffic would starve the calls that need a process to themselves.
      if (alone && queue.size > 0)
        drained ??= members.findLast(({ serving, minDepth }) => serving && minDepth <= depth);
    }
  }

  rejectAll(error: SkillError): void {
    for (const { queue } of this.#queues) queue.rejectAll(error);
  }
}
