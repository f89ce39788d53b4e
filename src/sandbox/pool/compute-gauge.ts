import { cpuMsOf } from './activity.js';

const WINDOW_MS = 100;
/** Below this, the host's own work on a call outweighs what a second process would save. */
const COMPUTING_MS = 1;
const BUSY_SHARE = 0.5;

/** Tells whether the calls that share a process mostly compute, and so delay each other. */
export class ComputeGauge {
  /** Calls used much CPU in the last two windows. One would not do, since a first `fetch` costs as much. */
  computes = false;
  /** The process also had little time to spare. */
  saturated = false;
  readonly #pid: number | undefined;
  #window: { at: number; cpuMs: number; followsCostly: boolean } | undefined;
  #calls = 0;

  constructor(pid: number | undefined) {
    this.#pid = pid;
  }

  /** Call this as each call leaves. */
  record(now: number): void {
    const last = this.#window;
    this.#calls++;
    if (this.#pid === undefined || (last && now - last.at < WINDOW_MS)) return;
    const cpuMs = cpuMsOf(this.#pid) ?? 0;
    const usedMs = last ? cpuMs - last.cpuMs : 0;
    const costly = usedMs >= this.#calls * COMPUTING_MS;
    this.computes = costly && last?.followsCostly === true;
    this.saturated = this.computes && usedMs >= (now - (last?.at ?? 0)) * BUSY_SHARE;
    this.#window = { at: now, cpuMs, followsCostly: costly };
    this.#calls = 0;
  }
}
