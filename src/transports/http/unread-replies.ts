import type { Socket } from 'node:net';
import type { Owner } from '../../core/caller.js';
import { ByteBudget, partOfHeap } from '../../core/large-values/byte-budget.js';
import { watchPace } from './pace.js';
import type { Visit } from './route.js';

const PART_OF_HEAP = 1 / 8;
/** Calls that were running when the budget ran out still get their replies, up to this many times the budget. */
const OVERDRAFT = 2;

interface Unread {
  owner: Owner;
  url: string | undefined;
  disconnect(): void;
}

/** Large replies that are written and that their clients have not yet taken. */
export class UnreadReplies {
  readonly #capacity = partOfHeap(PART_OF_HEAP);
  readonly #budget = new ByteBudget(this.#capacity);
  /** Oldest first. */
  readonly #replies = new Set<Unread>();

  get isEmpty(): boolean {
    return this.#replies.size === 0;
  }

  /** A caller with unread replies from a URL must wait for free budget before its next request to that URL. */
  holdBack({ request, cancellation }: Visit, owner: Owner): Promise<void> | undefined {
    if (this.#budget.heldBy(owner) === 0) return undefined;
    if (![...this.#replies].some((reply) => reply.owner === owner && reply.url === request.url)) return undefined;
    return this.#budget.take(owner, 1, cancellation).then((release) => release());
  }

  add({ request: { socket, url }, response, cancellation }: Visit, owner: Owner): void {
    if (cancellation.reason || socket.destroyed) return;
    const release = this.#budget.charge(owner, response.writableLength);
    const forget = (): void => {
      stopWatching();
      this.#replies.delete(reply);
      release();
    };
    const disconnect = (): void => {
      forget();
      socket.destroy();
    };
    const reply: Unread = { owner, url, disconnect };
    const stopWatching = watchPace({
      position: () => socket.bytesWritten - unsentBytes(socket),
      othersWait: () => this.#budget.hasWaiters || this.#budget.held > this.#capacity,
      onTooSlow: disconnect,
    });
    this.#replies.add(reply);
    response.once('finish', forget);
    cancellation.on(forget);
    while (this.#budget.held > OVERDRAFT * this.#capacity && this.#replies.size > 1) this.#mostBehind().disconnect();
  }

  /** The oldest reply of the caller that has most unread. */
  #mostBehind(): Unread {
    const heldBy = ({ owner }: Unread): number => this.#budget.heldBy(owner);
    return [...this.#replies].reduce((worst, reply) => (heldBy(reply) > heldBy(worst) ? reply : worst));
  }
}

/** `writableLength` counts a write whole until its last byte has left, so it shows no progress within one. */
function unsentBytes(socket: Socket): number {
  return (socket as { _handle?: { writeQueueSize: number } })._handle?.writeQueueSize ?? 0;
}
