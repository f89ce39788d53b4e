import { poolOf } from '../../catalog/worker-pool.js';
import { ERROR_CODES, type ErrorCode } from '../../core/errors.js';
import type { Database } from '../../store/database.js';
import { droppedLogLines } from '../stderr-lines.js';
import { family, type Sample } from './exposition.js';
import type { MetricsOptions } from './metrics.js';
import { BOUNDS_MS, type Counters, type SkillCounters } from './skill-counters.js';

const BACKLOG = `SELECT
  (SELECT count(*) FROM calls WHERE status = 'queued') AS async_calls,
  (SELECT count(*) FROM calls WHERE status = 'waiting') AS awaiting_person,
  (SELECT count(*) FROM deliveries WHERE due_at IS NOT NULL) AS events,
  (SELECT count(*) FROM deliveries WHERE due_at IS NULL) AS dead_letters`;

export async function scrape(
  options: MetricsOptions,
  bySkill: SkillCounters,
  errors: ReadonlyMap<ErrorCode, number>,
): Promise<string> {
  const [stored, queued] = await Promise.all([storeFamilies(options.db), queueFamilies(options)]);
  bySkill.prune(Date.now());
  // Every code is there from the start, or Prometheus would miss the step to its first error.
  const byCode = ERROR_CODES.map((code): Sample => [{ code }, errors.get(code) ?? 0]);
  return [
    ...loadFamilies(options, bySkill),
    ...processFamilies(options, bySkill),
    ...callFamilies(bySkill.all()),
    family('skillyard_errors_total', 'counter', 'Failed calls of all skills.', byCode),
    ...stored,
    ...queued,
    ...hostFamilies(options),
  ].join('');
}

function callFamilies(all: Counters[]): string[] {
  const errors = all.flatMap(({ skill, errors }) =>
    Array.from(errors, ([code, count]): Sample => [{ skill, code }, count]),
  );
  return [
    counter('skillyard_calls_total', 'Calls that were answered.', all, 'calls'),
    counter('skillyard_call_failures_total', "Failed calls that were not their caller's mistake.", all, 'failures'),
    counter('skillyard_calls_degraded_total', 'Calls that succeeded with a degraded result.', all, 'degraded'),
    counter('skillyard_attempts_total', 'Attempts, retries included.', all, 'attempts'),
    family('skillyard_call_errors_total', 'counter', 'Failed calls.', errors),
    family(
      'gen_ai_execute_tool_duration_seconds',
      'histogram',
      'How long calls took that reached their skill.',
      all.flatMap(histogramOf),
    ),
  ];
}

function histogramOf({ skill: gen_ai_tool_name, buckets, totalMs }: Counters): Sample[] {
  let count = 0;
  const cumulative = Array.from(buckets, (calls, index): Sample => {
    const bound = BOUNDS_MS[index];
    return [{ gen_ai_tool_name, le: bound === undefined ? '+Inf' : String(bound / 1000) }, (count += calls), '_bucket'];
  });
  return [...cumulative, [{ gen_ai_tool_name }, totalMs / 1000, '_sum'], [{ gen_ai_tool_name }, count, '_count']];
}

function loadFamilies({ runningCalls, catalog, circuitIsOpen }: MetricsOptions, bySkill: SkillCounters): string[] {
  const running: [Counters, number][] = [];
  const waiting: [Counters, number][] = [];
  for (const { skillId, attempt, mode } of runningCalls()) {
    if (mode !== 'queued') (attempt.began ? running : waiting).push([bySkill.of(skillId), 1]);
  }
  const open = catalog
    .entries()
    .flatMap(({ id, skill }): [Counters, number][] => (skill && circuitIsOpen(skill) ? [[bySkill.of(id), 1]] : []));
  return [
    gauge('skillyard_calls_running', "Calls that are in their skill's code.", bySkill, running),
    gauge('skillyard_calls_waiting', 'Calls that wait for a turn, a process or a retry.', bySkill, waiting),
    gauge('skillyard_circuits_open', 'Versions of the skill whose circuit breaker refuses calls.', bySkill, open),
  ];
}

function processFamilies({ processes }: MetricsOptions, bySkill: SkillCounters): string[] {
  const readings = processes.read();
  const serving = readings.flatMap(({ counters, bytes = 0 }): [Counters, number][] =>
    counters ? [[counters, bytes]] : [],
  );
  const all = bySkill.all();
  return [
    gauge(
      'skillyard_processes',
      'Sandbox processes that serve a skill.',
      bySkill,
      serving.map(([counters]) => [counters, 1]),
    ),
    family('skillyard_spare_processes', 'gauge', 'Sandbox processes that wait for a skill.', [
      [{}, readings.length - serving.length],
    ]),
    gauge('skillyard_process_memory_bytes', "Private memory of the skill's processes.", bySkill, serving),
    counter('skillyard_process_cpu_seconds_total', "CPU time of the skill's processes.", all, 'cpuSeconds'),
    counter('skillyard_process_starts_total', 'Processes that were given to the skill.', all, 'processStarts'),
  ];
}

/** The other figures matter most when the store is down, so that fails no scrape. */
async function storeFamilies(db: Database): Promise<string[]> {
  const [row] = await db.read<Record<string, number>>(BACKLOG).catch(() => []);
  const backlog = Object.entries(row ?? {}).map(([kind, count]): Sample => [{ kind }, Number(count)]);
  return [
    family('skillyard_store_up', 'gauge', 'Whether the database could be read.', [[{}, row ? 1 : 0]]),
    family('skillyard_backlog', 'gauge', 'Work that waits in the database, for all servers together.', backlog),
  ];
}

/** Only a cluster has it, and it is empty while Redis is down. */
async function queueFamilies({ shared, catalog }: MetricsOptions): Promise<string[]> {
  if (!shared) return [];
  const pools = new Set(catalog.entries().map(({ skill }) => poolOf(skill)));
  const asked = Array.from(pools, async (pool): Promise<Sample> => [{ pool }, await shared.queueLength(pool)]);
  const lengths = await Promise.all(asked).catch(() => []);
  return [family('skillyard_queue_length', 'gauge', 'Calls that wait for a worker, for all nodes together.', lengths)];
}

function hostFamilies({ catalog }: MetricsOptions): string[] {
  const entries = catalog.entries();
  const broken = entries.filter((entry) => entry.broken && !entry.pending).length;
  const { user, system } = process.cpuUsage();
  return [
    family('skillyard_skills', 'gauge', 'Skill folders.', [
      [{ state: 'sound' }, entries.length - broken],
      [{ state: 'broken' }, broken],
    ]),
    family('skillyard_log_lines_dropped_total', 'counter', 'Log lines dropped while stderr was not read.', [
      [{}, droppedLogLines()],
    ]),
    family('process_cpu_seconds_total', 'counter', 'CPU time of the server itself.', [[{}, (user + system) / 1e6]]),
    family('process_resident_memory_bytes', 'gauge', 'Memory of the server itself.', [[{}, process.memoryUsage.rss()]]),
    family('process_start_time_seconds', 'gauge', 'When the server started.', [[{}, performance.timeOrigin / 1000]]),
  ];
}

type Count = 'calls' | 'failures' | 'degraded' | 'attempts' | 'cpuSeconds' | 'processStarts';

function counter(name: string, help: string, all: Counters[], count: Count): string {
  return family(
    name,
    'counter',
    help,
    all.map((counters) => [{ skill: counters.skill }, counters[count]]),
  );
}

/** Sums the shares by skill. A skill with none shows 0. */
function gauge(name: string, help: string, bySkill: SkillCounters, shares: [Counters, number][]): string {
  const sums = new Map(bySkill.all().map((counters) => [counters, 0]));
  for (const [counters, share] of shares) sums.set(counters, (sums.get(counters) ?? 0) + share);
  return family(
    name,
    'gauge',
    help,
    Array.from(sums, ([{ skill }, sum]) => [{ skill }, sum]),
  );
}
