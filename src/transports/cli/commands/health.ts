import type { Command } from 'commander';
import { listed } from '../../../core/printout.js';
import type { ScoredFigures, SkillHealth } from '../../../telemetry/insight-shapes.js';
import { action, type Invocation } from '../invocation.js';
import { counted, table } from '../layout.js';

export function addHealth(program: Command): void {
  program
    .command('health')
    .description('score each skill from 0 to 100, with reasons, usage and top errors')
    .argument('[id]', 'only this skill, in full')
    .action(action(health));
}

async function health(invocation: Invocation, id: string | undefined): Promise<void> {
  const { terminal, caller } = invocation;
  if (id !== undefined) {
    const one = await invocation.withRuntime(({ insight }) => insight.healthOf(caller, id));
    return terminal.result([one], () => details(one));
  }
  const { items } = await invocation.withRuntime(({ insight }) => insight.health(caller));
  const header = ['SKILL', 'HEALTH', 'HOUR', '7 DAYS', 'CALLS', 'FAILED', 'P95 MS', 'WHY'];
  terminal.print(listed(items, { header, row, none: 'No skills found.' }));
  const unused = items.filter((item) => item.unused).length;
  if (unused > 0) terminal.note(`${counted(unused, 'skill')} had no calls in 7 days.`);
}

function row({ id, score, recent, week, reasons }: SkillHealth): string[] {
  const figures = [score, recent.score, week.score, week.calls, week.failed, week.p95_ms];
  return [id, ...figures.map(shown), reasons.join(' ')];
}

function details({ id, score, owner, reasons, recent, week, top_errors }: SkillHealth): string {
  const title = `${id}: ${score === null ? 'no score' : `health ${score}`}${owner ? ` (owner: ${owner})` : ''}`;
  const figures = [
    ['PERIOD', 'HEALTH', 'CALLS', 'FAILED', 'P50 MS', 'P95 MS'],
    ['last hour', ...cells(recent)],
    ['last 7 days', ...cells(week)],
  ];
  const errors = top_errors.map(({ count, code, call_id, message }) => [String(count), code, call_id, message]);
  return [
    [title, ...reasons].map((line) => [line]),
    figures,
    ...(errors.length > 0 ? [[['COUNT', 'ERROR', 'LATEST CALL', 'CAUSE'], ...errors]] : []),
  ]
    .map((rows) => table(rows, Infinity))
    .join('\n\n');
}

function cells({ score, calls, failed, p50_ms, p95_ms }: ScoredFigures): string[] {
  return [score, calls, failed, p50_ms, p95_ms].map(shown);
}

function shown(value: number | null): string {
  return String(value ?? '-');
}
