import type { Settings } from '../../config/settings.js';
import type { Releases } from '../../catalog/releases/releases.js';
import { HOUR_MS } from '../../core/durations.js';
import type { ErrorCode } from '../../core/errors.js';
import type { CallResult } from '../../core/result.js';
import { coveredFailureOf, standingOf, verdictOf } from '../../core/verdict.js';

/** OpenTelemetry's bounds for tools, 10 ms to 82 s, and four below them, where most calls here end. */
export const BOUNDS_MS = Array.from({ length: 18 }, (_, index) => 0.625 * 2 ** index);
const IDLE_MS = HOUR_MS;

export interface CounterOptions {
  settings: () => Settings;
  releases: Releases;
}

/** What is counted under one value of the `skill` label. */
export class Counters {
  readonly skill: string;
  calls = 0;
  attempts = 0;
  failures = 0;
  degraded = 0;
  readonly errors = new Map<ErrorCode, number>();
  /** Not cumulative. The last is for calls beyond every bound. */
  readonly buckets = new Float64Array(BOUNDS_MS.length + 1);
  totalMs = 0;
  processStarts = 0;
  cpuSeconds = 0;
  /** When a scrape last found that `calls` had changed. */
  active = { calls: -1, at: 0 };

  constructor(skill: string) {
    this.skill = skill;
  }

  /** `attempts` are this call's own: a replayed result gives those of the first. */
  add(result: CallResult, attempts: number): void {
    this.calls++;
    const verdict = verdictOf(result);
    if (verdict === 'degraded') this.degraded++;
    if (!result.ok) this.errors.set(result.error.code, (this.errors.get(result.error.code) ?? 0) + 1);
    const final = !result.replayed && (result.ok || !result.error.details.waiting);
    if (final && standingOf(verdict, result.ok ? coveredFailureOf(result)?.fault : undefined) === 'failed')
      this.failures++;
    // Quick refusals would make a failing skill look fast.
    if (attempts === 0) return;
    const ms = result.duration_ms;
    let bucket = 0;
    while (bucket < BOUNDS_MS.length && ms > (BOUNDS_MS[bucket] as number)) bucket++;
    (this.buckets[bucket] as number)++;
    this.totalMs += ms;
    this.attempts += attempts;
  }
}

/** Bounds the `skill` label, however many skills there are and whatever names callers send. No id has parentheses. */
export class SkillCounters {
  readonly other = new Counters('(other)');
  readonly #unknown = new Counters('(unknown)');
  readonly #own = new Map<string, Counters>();
  readonly #options: CounterOptions;
  #crowded = false;

  constructor(options: CounterOptions) {
    this.#options = options;
  }

  of(skillId: string): Counters {
    return this.#own.get(skillId) ?? this.#admit(skillId);
  }

  all(): Counters[] {
    return [...this.#own.values(), this.other, this.#unknown];
  }

  /** Frees the places of skills that were removed and, if others are waiting for one, of those idle for an hour. */
  prune(now: number): void {
    for (const [id, counters] of this.#own) {
      const fresh = counters.calls !== counters.active.calls;
      if (fresh) counters.active = { calls: counters.calls, at: now };
      else if (!this.#options.releases.get(id) || (this.#crowded && now - counters.active.at > IDLE_MS))
        this.#own.delete(id);
    }
    this.#crowded = false;
  }

  #admit(skillId: string): Counters {
    const { releases, settings } = this.#options;
    const release = releases.get(skillId);
    // A folder whose manifest cannot be read goes by its own name, which may be any text.
    if (!release || !/^[a-z][\w-]*$/.test(skillId)) return this.#unknown;
    if (this.#own.size >= settings().telemetry.metrics_skills) {
      this.#crowded = true;
      return this.other;
    }
    const counters = new Counters(skillId);
    this.#own.set(skillId, counters);
    return counters;
  }
}
