import { isAdmin } from '../../auth/permissions.js';
import type { ProjectParts } from '../../catalog/parts.js';
import type { Call } from '../../core/call.js';
import type { Caller } from '../../core/caller.js';
import { type ErrorCode, SkillError } from '../../core/errors.js';
import type { CallResult } from '../../core/result.js';
import type { Skill } from '../../core/skill.js';
import type { ProcessWatch } from './process-watch.js';
import { SkillCounters } from './skill-counters.js';

export interface MetricsParts extends ProjectParts {
  processes: ProcessWatch;
  /** Looked through at a scrape, so that no call has to keep a gauge. */
  runningCalls: () => Iterable<Call>;
  circuitIsOpen: (skill: Skill) => boolean;
}

/** Counts what this process does, for Prometheus. It is always on, so a call only adds to a few numbers. */
export class Metrics {
  readonly #parts: MetricsParts;
  readonly #bySkill: SkillCounters;
  /** Kept apart from the skills' counters, which come and go with their skills. */
  readonly #errors = new Map<ErrorCode, number>();

  constructor(parts: MetricsParts) {
    const bySkill = new SkillCounters(parts);
    this.#parts = parts;
    this.#bySkill = bySkill;
    parts.processes.attribute((skillId) => bySkill.of(skillId));
  }

  record({ skillId, attempts }: Call, result: CallResult): void {
    this.#bySkill.of(skillId).add(result, attempts);
    if (!result.ok) this.#errors.set(result.error.code, (this.#errors.get(result.error.code) ?? 0) + 1);
  }

  /** Every figure, in Prometheus's text format. */
  async scrape(caller: Caller): Promise<string> {
    const role = this.#parts.settings().telemetry.metrics_role;
    if (!isAdmin(caller) && (role === undefined || caller.anonymous || !caller.roles.includes(role))) {
      const message =
        'Only an admin, or the role that telemetry.metrics_role names in skillyard.yaml, may read metrics.';
      throw new SkillError('FORBIDDEN', message);
    }
    const { scrape } = await import('./scrape.js');
    return scrape(this.#parts, this.#bySkill, this.#errors);
  }
}
