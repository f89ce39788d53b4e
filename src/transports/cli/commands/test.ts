import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Command } from 'commander';
import { messageOf, SkillError } from '../../../core/errors.js';
import { action, type Invocation } from '../invocation.js';
import { stopRequested } from '../signals.js';

export function addTest(program: Command): void {
  program
    .command('test')
    .description("run skills' examples and test files in the sandbox, offline")
    .argument('[id]', 'one skill (default: all)')
    .option('--strict', 'demand a normal, a boundary and a failure example')
    .option('--junit <file>', 'also write a JUnit report')
    .action(action(test));
}

async function test(
  invocation: Invocation,
  ref: string | undefined,
  { strict, junit }: { strict?: true; junit?: string },
): Promise<void> {
  const { terminal, dir: projectDir } = invocation;
  const { json, verbose = false } = invocation.command.optsWithGlobals<{ json?: true; verbose?: true }>();
  const [{ openRuntime }, { testProject }, { describeSkill, summarize }, { toJunit }] = await Promise.all([
    import('../../../runtime/open-runtime.js'),
    import('../../../authoring/testing/test-skill.js'),
    import('../../../authoring/testing/describe.js'),
    import('../../../authoring/testing/junit.js'),
  ]);
  const stop = new AbortController();
  void stopRequested().then(() => stop.abort(new SkillError('CANCELLED', 'The tests were stopped.')));
  const report = await testProject({
    projectDir,
    ref,
    strict,
    openRuntime,
    signal: stop.signal,
    onSkill: (skill) => (json ? undefined : terminal.text(`${describeSkill(skill, verbose)}\n`)),
  });
  terminal.result(report, () => summarize(report));
  if (!report.ok) invocation.markFailed();
  if (junit === undefined) return;
  try {
    await mkdir(dirname(junit), { recursive: true });
    await writeFile(junit, toJunit(report));
  } catch (error) {
    terminal.log({ level: 'error', message: `The JUnit report could not be written: ${messageOf(error)}.` });
    invocation.markFailed();
  }
}
