import { isAdmin } from '../../auth/permissions.js';
import type { Database } from '../../store/database.js';
import type { Settings } from '../../config/settings.js';
import type { Catalog } from '../../catalog/catalog.js';
import type { Releases } from '../../catalog/releases/releases.js';
import type { SharedState } from '../../store/shared-state.js';
import type { Call } from '../../core/call.js';
import type { Caller } from '../../core/caller.js';
import { type ErrorCode, SkillError } from '../../core/errors.js';
import type { CallResult } from '../../core/result.js';
import type { Skill } from '../../core/skill.js';
import type { ProcessWatch } from './process-watch.js';
import { SkillCounters } from './skill-counters.js';

export interface MetricsOptions {
  db: Database;
  settings: () => Settings;
  catalog: Catalog;
  releases: Releases;
  shared: SharedState | undefined;
  processes: ProcessWatch;
  /** Looked through at a scrape, so that no call has to keep a gauge. */
  runningCalls: () => Iterable<Call>;
  circuitIsOpen: (skill: Skill) => boolean;
}

/** Counts what this process does, for Prometheus. It is always on, so a call only adds to a few numbers. */
export class Metrics {
  readonly #options: MetricsOptions;
  readonly #bySkill: SkillCounters;
  /** Kept apart from the skills' counters, which come and go with their skills. */
  readonly #errors = new Map<ErrorCode, number>();

  constructor(options: MetricsOptions) {
    const bySkill = new SkillCounters(options);
    this.#options = options;
    this.#bySkill = bySkill;
    options.processes.attribute((skillId) => bySkill.of(skillId));
  }

  record({ skillId, attempts }: Call, result: CallResult): void {
    this.#bySkill.of(skillId).add(result, attempts);
    if (!result.ok) this.#errors.set(result.error.code, (this.#errors.get(result.error.code) ?? 0) + 1);
  }

  /** Every figure, in Prometheus's text format. */
  async scrape(caller: Caller): Promise<string> {
    const role = this.#options.settings().telemetry.metrics_role;
    if (!isAdmin(caller) && (role === undefined || caller.anonymous || !caller.roles.includes(role))) {
      const message =
        'Only an admin, or the role that telemetry.metrics_role names in skillyard.yaml, may read metrics.';
      throw new SkillError('FORBIDDEN', message);
    }
    const { scrape } = await import('./scrape.js');
    return scrape(this.#options, this.#bySkill, this.#errors);
  }
}
