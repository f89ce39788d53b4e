import { setTimeout as delay } from 'node:timers/promises';
import type { SkillCode } from '../core/skill.js';

/** Background builds wait this long, so that they do not slow the first call. */
const START_MS = 250;
/** A slow installation goes on by itself, and holds up the others no longer than this. */
const PATIENCE_MS = 500;

/** Builds snapshots ahead of calls, so that problems show early and a bad edit has something to fall back on. */
export class BackgroundBuilds {
  readonly #edited = new Set<SkillCode>();
  readonly #idle = new Set<SkillCode>();
  #working = false;
  #started = false;
  #closed = false;

  /** Edited skills go first, and without pauses. */
  add(code: SkillCode, edited: boolean): void {
    (edited ? this.#edited : this.#idle).add(code);
    if (!this.#working) void this.#work();
  }

  close(): void {
    this.#closed = true;
  }

  async #work(): Promise<void> {
    this.#working = true;
    await delay(this.#started ? 0 : START_MS, undefined, { ref: false });
    this.#started = true;
    while (!this.#closed) {
      const [code] = this.#edited.size > 0 ? this.#edited : this.#idle;
      if (!code) break;
      this.#edited.delete(code);
      this.#idle.delete(code);
      const began = performance.now();
      // A failure shows among the skill's problems.
      await Promise.race([code.prepare().catch(() => {}), delay(PATIENCE_MS, undefined, { ref: false })]);
      const rest = this.#edited.size > 0 ? 0 : Math.min(3 * (performance.now() - began), 50);
      await delay(rest, undefined, { ref: false });
    }
    this.#working = false;
  }
}
