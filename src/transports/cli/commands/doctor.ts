import type { Command } from 'commander';
import { action, type Invocation } from '../invocation.js';
import { table } from '../layout.js';

export function addDoctor(program: Command): void {
  program.command('doctor').description('test whether this machine can run skills').action(action(doctor));
}

async function doctor(invocation: Invocation): Promise<void> {
  const { diagnose } = await import('../../../runtime/doctor.js');
  const findings = await diagnose(invocation.dir);
  const rows = findings.flatMap(({ name, ok, detail, fix }) => [
    [ok ? 'ok' : 'FAILED', name, detail],
    ...(fix ? [['', '', fix]] : []),
  ]);
  invocation.terminal.result(findings, () => table(rows, Infinity));
  if (findings.some(({ ok }) => !ok)) invocation.markFailed();
}
