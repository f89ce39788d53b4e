import type { Failer, Outcomes } from '../../../pipeline/breaker/circuit.js';
import type { Marks, SharedState } from '../../../store/shared-state.js';

/** The shared state, with the parts that only the cluster's own limits use. */
export interface ClusterState extends SharedState {
  permits: Permits;
  /** When the rest of each open circuit ends. */
  openCircuits: Marks;
  /** Gives 0 and counts the call if fewer than `limit` came in the window. Otherwise gives how long to wait. */
  countCall(name: string, limit: number, windowMs: number): Promise<number>;
  /** Adds to one slot of a sliding window, and gives the sum of the last `slots`. */
  countOutcomes(name: string, added: Outcomes, window: { slot: number; slots: number; ms: number }): Promise<Outcomes>;
  /** Notes who has met a failure, and gives those of the window's last `keep` failures. `party` holds no space. */
  noteFailer(name: string, failer: Failer, window: { keep: number; ms: number }): Promise<string[]>;
  forgetOutcomes(name: string): Promise<void>;
}

export interface Permits {
  /** Gives the function that returns the permit, or nothing while `limit` are out. A dead node's come back. */
  take(name: string, limit: number): Promise<(() => void) | undefined>;
  /** Tells of a permit's return for a moment after `take` gave nothing. Returns the function that stops listening. */
  onReturn(name: string, listener: () => void): () => void;
}
