import { MINUTE_MS } from '../../core/durations.js';
import type { Overview, Range, Series, SkillStats } from '../insight-shapes.js';
import { ALL_SKILLS } from '../rollups/batch.js';
import { figuresOf, rounded, sumOf, topErrorsOf } from '../rollups/figures.js';
import type { RollupSource } from '../rollups/sources.js';
import { windowOf } from '../rollups/resolutions.js';
import type { Rollup } from '../rollups/rollup.js';

const HEAT_MAP_SKILLS = 20;
/** A step that has just begun would turn one call into a spike. */
const LEAST_ELAPSED_MS = 10_000;

export async function statsOf(source: RollupSource, id: string, range: Range): Promise<SkillStats> {
  const now = Date.now();
  const steps = await source.byStep(windowOf(range, now), id);
  const sum = sumOf(steps);
  const served = Object.entries(sum.versions).filter(([, [calls]]) => calls > 0);
  const total = served.reduce((count, [, [calls]]) => count + calls, 0);
  return {
    id,
    ...seriesOf(source, range, now, steps),
    versions: served
      .map(([key, [calls, failed]]) => ({ version: key.slice(1), calls, failed, share: rounded(calls / total) }))
      .sort((a, b) => b.calls - a.calls),
    top_errors: topErrorsOf(sum),
  };
}

export async function overviewOf(
  source: RollupSource,
  range: Range,
  maySee: (id: string) => boolean,
): Promise<Overview> {
  const now = Date.now();
  const window = windowOf(range, now);
  const totals = await source.byStep(window, ALL_SKILLS);
  const sum = sumOf(totals);
  const failing = Object.entries(sum.failing ?? {})
    .map(([key, failed]) => ({ id: key.slice(1), failed }))
    .filter(({ id, failed }) => failed > 0 && maySee(id))
    .sort((a, b) => b.failed - a.failed);
  const rows = failing.slice(0, HEAT_MAP_SKILLS).map(async ({ id }) => {
    const steps = await source.byStep(window, id);
    return { id, calls: steps.map(({ calls }) => calls), failed: steps.map(({ failed }) => failed) };
  });
  const heat_map = await Promise.all(rows);
  return {
    ...seriesOf(source, range, now, totals),
    heat_map,
    failing_skills: failing.length,
    nested_calls: sum.nested ?? 0,
  };
}

function seriesOf({ basis }: RollupSource, range: Range, now: number, steps: Rollup[]): Series {
  const { start, stepMs } = windowOf(range, now);
  const points = steps.map((rollup, step) => {
    const at = start + step * stepMs;
    const elapsedMs = Math.min(stepMs, Math.max(now - at, LEAST_ELAPSED_MS));
    const per_minute = rounded((rollup.calls * MINUTE_MS) / elapsedMs);
    return { at: new Date(at).toISOString(), per_minute, ...figuresOf(rollup) };
  });
  return { ...basis, range, step_ms: stepMs, totals: figuresOf(sumOf(steps)), points };
}
