import type { Command } from 'commander';
import { action, type Invocation } from '../invocation.js';
import { table } from '../layout.js';
import { numberOption } from '../usage.js';

const ANY_VERSION = ['<id>', 'id for every version, or id@version for one'] as const;
const ONE_VERSION = ['<id@version>', 'the version, as echo@1.2.0'] as const;
const NOTE = ['--note <text>', 'why, or what to use instead'] as const;

export function addReleases(program: Command): void {
  program
    .command('enable')
    .description('undo disable or deprecate')
    .argument(...ANY_VERSION)
    .action(action(enable));
  program
    .command('disable')
    .description('refuse calls to a skill')
    .argument(...ANY_VERSION)
    .option(...NOTE)
    .action(action(disable));
  program
    .command('deprecate')
    .description('mark a skill as on its way out, and show who still calls it')
    .argument(...ANY_VERSION)
    .option(...NOTE)
    .action(action(deprecate));
  program
    .command('rollout')
    .description('give a version a share of the calls to the bare id')
    .argument(...ONE_VERSION)
    .requiredOption('--percent <0-100>', 'its share; 0 ends the rollout', (text) =>
      numberOption(text.replace(/%$/, '')),
    )
    .option('--allow-major', 'even though its major version differs from the current one')
    .action(action(rollout));
  program
    .command('promote')
    .description('make a version the current one')
    .argument(...ONE_VERSION)
    .action(action(promote));
}

async function enable(invocation: Invocation, ref: string): Promise<void> {
  await invocation.withRuntime(({ releases }) => releases.enable(invocation.caller, ref));
  invocation.terminal.result({ ok: true, skill: ref }, () => `Enabled ${ref}.`);
}

async function disable(invocation: Invocation, ref: string, { note }: { note?: string }): Promise<void> {
  await invocation.withRuntime(({ releases }) => releases.disable(invocation.caller, ref, note));
  invocation.terminal.result({ ok: true, skill: ref }, () => `Disabled ${ref}.`);
}

async function deprecate(invocation: Invocation, ref: string, { note }: { note?: string }): Promise<void> {
  const callers = await invocation.withRuntime(({ releases }) => releases.deprecate(invocation.caller, ref, note));
  const rows = callers.map(({ caller, calls, last_call_at }) => [caller, String(calls), last_call_at]);
  invocation.terminal.result({ ok: true, skill: ref, callers }, () =>
    rows.length === 0
      ? `Deprecated ${ref}. Nobody called it in the last 7 days.`
      : `Deprecated ${ref}. Its callers in the last 7 days:\n${table([['CALLER', 'CALLS', 'LAST CALL'], ...rows], Infinity)}`,
  );
}

async function rollout(
  invocation: Invocation,
  ref: string,
  { percent, allowMajor = false }: { percent: number; allowMajor?: boolean },
): Promise<void> {
  await invocation.withRuntime(({ releases }) => releases.rollout(invocation.caller, ref, { percent, allowMajor }));
  invocation.terminal.result({ ok: true, skill: ref, percent }, () =>
    percent === 0 ? `Ended the rollout of ${ref}.` : `${ref} now gets ${percent}% of the calls that name no version.`,
  );
}

async function promote(invocation: Invocation, ref: string): Promise<void> {
  await invocation.withRuntime(({ releases }) => releases.promote(invocation.caller, ref));
  invocation.terminal.result({ ok: true, skill: ref }, () => `${ref} is now the current version.`);
}
