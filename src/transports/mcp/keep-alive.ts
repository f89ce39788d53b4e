import { type Indexed, IndexedSet } from '../../core/indexed-set.js';

/** Together, under the idle timeout of common proxies. */
const TICK_MS = 5000;
const TICKS_PER_COMMENT = 3;

export interface KeptAlive extends Indexed {
  ticks: number;
  comment(text: string): void;
}

/** Keeps slow replies from looking idle. One timer serves them all, since most end long before it fires. */
export class KeepAlive {
  readonly #replies = new IndexedSet<KeptAlive>();
  #timer: NodeJS.Timeout | undefined;

  add(reply: KeptAlive): void {
    this.#replies.add(reply);
    this.#timer ??= setInterval(() => this.#tick(), TICK_MS).unref();
  }

  delete(reply: KeptAlive): void {
    this.#replies.delete(reply);
  }

  #tick(): void {
    for (const reply of this.#replies) if (++reply.ticks % TICKS_PER_COMMENT === 0) reply.comment('keepalive');
    if (this.#replies.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
