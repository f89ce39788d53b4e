import { DEFAULT_POOL, poolOf } from '../../../catalog/worker-pool.js';
import type { Call } from '../../../core/call.js';
import type { Skill } from '../../../core/skill.js';
import type { DispatchOptions } from './parts.js';
import type { WorkerRegistry } from './worker-registry.js';

/** A skill is quick from this score on. A quick call adds one point, and a slow one takes three. */
const QUICK_SCORE = 5;
const TOP_SCORE = 10;
const SLOW_PENALTY = 3;

/** The rules for what runs on this node. `undefined` stands for a skill that the node does not know. */
export class Placement {
  /** Empty unless this is a worker. */
  readonly pools: readonly string[];
  readonly #registry: WorkerRegistry;
  readonly #quickMs: number;
  readonly #runsWithoutWorkers: boolean;
  readonly #scores = new WeakMap<Skill, number>();

  constructor({ role, cluster }: DispatchOptions, registry: WorkerRegistry) {
    this.pools = role ? [...new Set(role.pools ?? [DEFAULT_POOL])] : [];
    this.#registry = registry;
    this.#quickMs = role ? 0 : (cluster?.quick_ms ?? 0);
    this.#runsWithoutWorkers = !role && cluster?.run_without_workers === true;
  }

  /** Whether its pool lets it run here at all. */
  allows(skill: Skill): boolean {
    return skill.manifest.pool === undefined || this.serves(skill);
  }

  serves(skill: Skill | undefined): boolean {
    return this.pools.includes(poolOf(skill));
  }

  /** Whether this node runs it because no worker would. */
  fillsIn(skill: Skill | undefined): boolean {
    return this.#runsWithoutWorkers && skill?.manifest.pool === undefined && this.#registry.slotsOf(DEFAULT_POOL) === 0;
  }

  /** Whether it runs here when a call on this node invokes it, or falls back on it. */
  hosts(skill: Skill): boolean {
    return this.pools.length > 0 ? this.allows(skill) : this.fillsIn(skill);
  }

  /** Whether a direct call runs on this node, and is not sent to the queue. */
  keeps(skill: Skill, { lineage }: Call): boolean {
    // A nested call shares its parent's slot, so that it never waits for one.
    if (lineage?.chain.length && !lineage.standsIn) return this.allows(skill);
    return this.fillsIn(skill) || this.#isQuick(skill);
  }

  /** Hears how long a call took that reached the skill, here or on a worker. */
  noteDuration(skill: Skill, ms: number): void {
    const score = (this.#scores.get(skill) ?? 0) + (ms < this.#quickMs ? 1 : -SLOW_PENALTY);
    this.#scores.set(skill, Math.min(Math.max(score, 0), TOP_SCORE));
  }

  #isQuick(skill: Skill): boolean {
    if (this.#quickMs === 0 || skill.manifest.pool !== undefined) return false;
    return skill.traits.instant ?? (this.#scores.get(skill) ?? 0) >= QUICK_SCORE;
  }
}
