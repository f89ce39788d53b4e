import { availableParallelism } from 'node:os';
import { PROCESS_MEMORY_BYTES, processMemory } from '../../../config/process-cap.js';
import type { Settings } from '../../../config/settings.js';
import { measureTrees } from '../local/tree-memory.js';
import type { OwnSession } from './own-session.js';

/** What a server is taken to need until it has been measured. */
const TYPICAL_BYTES = 64 * 1024 * 1024;
const MEASURE_EVERY_MS = 500;
/** More starts at once would only delay each other, until some ran out of time. */
const MAX_STARTS = Math.max(availableParallelism() * 2, 8);
/** A server that has just started or answered is about to be used. */
const QUIET_MS = 250;

/** Keeps the servers' processes within `limits.processes`, and within the memory that they share with the pools. */
export class Capacity {
  readonly #settings: () => Settings;
  /** With the memory that each held when it was last measured. */
  readonly #held = new Map<OwnSession, number>();
  #measuredAt = -Infinity;

  constructor(settings: () => Settings) {
    this.#settings = settings;
  }

  /** Gives the session a place if there is room now. If not, it starts making room, and must be asked again. */
  async admit(session: OwnSession): Promise<boolean> {
    await this.#measure();
    const starting = [...this.#held.keys()].filter(({ connection }) => !connection);
    if (starting.length >= MAX_STARTS || !this.#makeRoom(1)) return false;
    this.#held.set(session, TYPICAL_BYTES);
    const forget = processMemory.track(() => this.#held.get(session) ?? 0);
    void session.ended.then(() => {
      this.#held.delete(session);
      forget();
    });
    return true;
  }

  async trim(): Promise<void> {
    await this.#measure();
    this.#makeRoom(0);
  }

  /** Ends the servers that have been idle longest, until `more` would fit. Gives true if they fit already. */
  #makeRoom(more: number): boolean {
    let count = this.#held.size + more;
    let bytes = processMemory.total() + more * TYPICAL_BYTES;
    // One server may always run, however much the pools hold.
    const fits = (): boolean =>
      count <= 1 || (count <= this.#settings().limits.processes && bytes <= PROCESS_MEMORY_BYTES);
    if (fits()) return true;
    const quietSince = performance.now() - QUIET_MS;
    const rank = ({ closing, idleSince = Infinity }: OwnSession): number => (closing ? -Infinity : idleSince);
    const spare = [...this.#held].filter(([session]) => rank(session) < quietSince);
    for (const [session, held] of spare.sort(([a], [b]) => rank(a) - rank(b) || 0)) {
      if (fits()) break;
      session.retire();
      count--;
      bytes -= held;
    }
    return false;
  }

  async #measure(): Promise<void> {
    if (performance.now() - this.#measuredAt < MEASURE_EVERY_MS) return;
    this.#measuredAt = performance.now();
    const pidOf = ({ connection, process }: OwnSession): number | undefined => connection && process?.tree.child.pid;
    const measured = await measureTrees([...this.#held.keys()].flatMap((session) => pidOf(session) ?? []));
    for (const [session, held] of this.#held) this.#held.set(session, measured.get(pidOf(session) ?? 0) ?? held);
  }
}
