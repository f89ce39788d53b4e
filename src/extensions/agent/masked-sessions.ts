import { type Caller, ownerOf } from '../../core/caller.js';
import { HOUR_MS } from '../../core/durations.js';

const MAX_SESSIONS = 10_000;

/** The sessions whose model was lately given a masked result. Each turn of `runTools` has a new toolbox. */
export class MaskedSessions {
  /** Oldest first. */
  readonly #toldAt = new Map<string, number>();

  has(caller: Caller, sessionId: string | undefined): boolean {
    return performance.now() - (this.#toldAt.get(keyOf(caller, sessionId)) ?? -Infinity) < HOUR_MS;
  }

  add(caller: Caller, sessionId: string | undefined): void {
    const key = keyOf(caller, sessionId);
    this.#toldAt.delete(key);
    this.#toldAt.set(key, performance.now());
    const [oldest = key] = this.#toldAt.keys();
    if (this.#toldAt.size > MAX_SESSIONS) this.#toldAt.delete(oldest);
  }
}

function keyOf(caller: Caller, sessionId: string | undefined): string {
  return JSON.stringify([ownerOf(caller), sessionId]);
}
