import { ownerOf } from '../../core/caller.js';
import { Cancellation } from '../../core/cancellation.js';
import { partOfHeap } from '../../core/large-values/byte-budget.js';
import { MessageBudget } from './message-budget.js';
import { cancelledId, requestIdOf } from './plain-request.js';
import type { RequestId } from './protocol.js';
import type { Scope } from './scope.js';
import type { StdioConnection } from './stdio-connection.js';

const PART_OF_HEAP = 1 / 8;

/** Queues large lines from stdin until the memory budget has room. Small lines overtake them. */
export class LargeLines {
  readonly #scope: Scope;
  readonly #connection: StdioConnection;
  readonly #budget = new MessageBudget();
  readonly #capacity = partOfHeap(PART_OF_HEAP);
  /** Requests that were cancelled while lines waited, whose ids are not known until they are parsed. */
  readonly #cancelled = new Set<RequestId>();
  readonly #stopped = new Cancellation();
  #bytes = 0;
  #last: Promise<void> = Promise.resolve();

  constructor(scope: Scope, connection: StdioConnection) {
    this.#scope = scope;
    this.#connection = connection;
  }

  get isFull(): boolean {
    return this.#bytes > this.#capacity;
  }

  /** Resolves once the connection has the message. Rejects as `MessageBudget.parse` does. */
  add(line: Buffer): Promise<void> {
    this.#bytes += line.length;
    const passed = this.#last.then(() => this.#pass(line));
    this.#last = passed.catch(() => {});
    return passed;
  }

  /** Call this with each message that overtakes the waiting lines. */
  noteCancellation(message: unknown): void {
    const id = this.#bytes > 0 ? cancelledId(message) : undefined;
    if (id !== undefined) this.#cancelled.add(id);
  }

  /** Nobody is left to read the answers. */
  disconnect(): void {
    this.#stopped.cancel('disconnected');
  }

  allPassed(): Promise<void> {
    return this.#last;
  }

  async #pass(line: Buffer): Promise<void> {
    const { caller, runtime } = this.#scope;
    try {
      const { message, release } = await this.#budget.parse(line, ownerOf(caller), this.#stopped, runtime.settings);
      const id = requestIdOf(message);
      if (this.#stopped.reason || (id !== undefined && this.#cancelled.delete(id))) return release();
      this.#connection.receive(message);
      this.#connection.onceAnswered(id, release);
    } finally {
      this.#bytes -= line.length;
      if (this.#bytes === 0) this.#cancelled.clear();
    }
  }
}
