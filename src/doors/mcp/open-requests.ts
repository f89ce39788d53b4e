import { Cancellation, type CancelReason } from '../../skill/cancellation.js';
import type { RequestId } from './protocol.js';

/** Requests that await their answer, so that a cancellation can find them. A careless client may repeat a key. */
export class OpenRequests {
  readonly #byKey = new Map<RequestId, Cancellation[]>();

  get isEmpty(): boolean {
    return this.#byKey.size === 0;
  }

  add(key: RequestId, cancellation: Cancellation = new Cancellation()): Cancellation {
    const others = this.#byKey.get(key);
    if (others) others.push(cancellation);
    else this.#byKey.set(key, [cancellation]);
    return cancellation;
  }

  oldest(key: RequestId): Cancellation | undefined {
    return this.#byKey.get(key)?.[0];
  }

  remove(key: RequestId, cancellation: Cancellation): void {
    const rest = this.#byKey.get(key)?.filter((other) => other !== cancellation);
    if (rest?.length) this.#byKey.set(key, rest);
    else this.#byKey.delete(key);
  }

  /** Returns false when no such request is open. */
  cancel(key: RequestId, reason: CancelReason): boolean {
    const found = this.#byKey.get(key);
    for (const cancellation of found ?? []) cancellation.cancel(reason);
    return found !== undefined;
  }

  cancelAll(reason: CancelReason): void {
    for (const key of this.#byKey.keys()) this.cancel(key, reason);
  }
}
