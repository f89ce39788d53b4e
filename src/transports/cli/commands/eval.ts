import type { Command } from 'commander';
import type { Runtime } from '../../../runtime/runtime.js';
import type { Miss } from '../../../search/evaluate.js';
import type { EvalOptions, Evaluation } from '../../../search/search.js';
import { action, type Invocation } from '../invocation.js';
import { counted, table } from '../layout.js';

const SHOWN_MISSES = 10;

export function addEval(program: Command): void {
  program
    .command('eval')
    .description('score how well search, and ask, find the right skill')
    .argument('[file]', 'JSON Lines of {query, relevant} (default: the requests in the examples)')
    .option('--no-ask', 'score search alone, even if llm is set')
    .action(action(evaluate));
}

async function evaluate(invocation: Invocation, file: string | undefined, { ask }: { ask: boolean }): Promise<void> {
  const evaluation = await invocation.withRuntime((runtime) =>
    runtime.search.evaluate(invocation.caller, { file, ask: ask ? dryAsk(runtime) : undefined }),
  );
  invocation.terminal.result(evaluation, () => describe(evaluation));
}

function dryAsk({ agent, settings }: Runtime): EvalOptions['ask'] {
  if (!settings.llm) return undefined;
  return async (caller, query) => (await agent.ask(caller, query, { dryRun: true })).calls.map(({ skill }) => skill);
}

function describe({ queries, skills, mode, search, ask }: Evaluation): string {
  const scores = [
    [`search (${mode})`, 'nDCG@5', search.ndcg_at_5.toFixed(3)],
    ['', 'recall@1', search.recall_at_1.toFixed(3)],
    ['', 'recall@5', search.recall_at_5.toFixed(3)],
    ...(ask ? [['ask', 'accuracy', ask.accuracy.toFixed(3)]] : []),
  ];
  return [
    ...describeMisses('Search', search.misses),
    ...describeMisses('Ask', ask?.misses ?? []),
    `${counted(queries, 'request')}, ${counted(skills, 'skill')}:\n${table(scores)}`,
  ].join('\n\n');
}

function describeMisses(who: string, misses: Miss[]): string[] {
  if (misses.length === 0) return [];
  const rows = misses
    .slice(0, SHOWN_MISSES)
    .map(({ query, relevant, got, error }) => [relevant.join(', '), got[0] ?? (error ? '(failed)' : '(none)'), query]);
  const more = misses.length > SHOWN_MISSES ? ` (--json lists them all)` : '';
  const heading = `${who} missed ${counted(misses.length, 'request')}${more}:`;
  return [`${heading}\n${table([['WANTED', 'GOT', 'REQUEST'], ...rows])}`];
}
