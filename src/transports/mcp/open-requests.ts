import { Cancellation, type CancelReason } from '../../core/cancellation.js';
import type { RequestId } from './protocol.js';

/** Requests that await their answer, so that a cancellation can find them. A careless client may repeat a key. */
export class OpenRequests {
  #byKey = new Map<RequestId, Cancellation[]>();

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
    const open = this.#byKey.get(key);
    const index = open?.indexOf(cancellation) ?? -1;
    if (!open || index === -1) return;
    if (open.length > 1) open.splice(index, 1);
    else if (this.#byKey.size > 1) this.#byKey.delete(key);
    // Once a map is in V8's old generation, its short-lived entries survive minor collections. A new map avoids that.
    else this.#byKey = new Map();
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
