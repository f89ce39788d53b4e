import type { Command } from 'commander';
import { formatProblem } from '../../../skill/problem.js';
import { action, type Invocation } from '../invocation.js';
import { counted } from '../layout.js';

export function addCheck(program: Command): void {
  program
    .command('check')
    .description('check manifests, and load the code in the sandbox')
    .argument('[id]', 'one skill (default: all)')
    .action(action(check));
}

async function check(invocation: Invocation, ref: string | undefined): Promise<void> {
  const { checked, problems } = await invocation.withRuntime((runtime) => runtime.skills.check(invocation.caller, ref));
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  invocation.terminal.result({ ok: errors === 0, checked, problems }, () =>
    [
      ...problems.map((problem) => `${problem.severity}: ${formatProblem(problem).replaceAll('\n', '\n    ')}`),
      `Checked ${counted(checked, 'skill')}: ${counted(errors, 'error')}, ${counted(problems.length - errors, 'warning')}.`,
    ].join('\n'),
  );
  if (errors > 0) invocation.markFailed();
}
