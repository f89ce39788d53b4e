import type { Command } from 'commander';
import { describeGrants, shown } from '../../../operations/secrets.js';
import { whyUnsealable } from '../../../secrets/sealing/placeholder.js';
import type { Sealing } from '../../../secrets/sealing/seals.js';
import { action, type Invocation } from '../invocation.js';
import { listOption, onlyOnce, UsageError } from '../usage.js';

export function addSecrets(program: Command): void {
  const secret = program.command('secret').description('store secrets, and grant them to skills');
  secret
    .command('set')
    .description('store the value that stdin gives')
    .argument('<name>', 'as in required_secrets')
    .option(
      '--skill <id>',
      'store it for this skill, or those that match a pattern, and grant it (default: for the project, with no grant)',
      onlyOnce,
    )
    .option('--host <host>', 'seal it: only these hosts get the value, and the code a placeholder', listOption)
    .option('--unsealed', 'end a seal, so that the code gets the value')
    // Commander's own complaint could repeat a value that was typed here.
    .allowExcessArguments()
    .action(action(set));
}

async function set(
  invocation: Invocation,
  name: string,
  { skill, host, unsealed }: { skill?: string } & Sealing,
): Promise<void> {
  if (invocation.command.args.length > 1 || name.includes('=')) {
    throw new UsageError('Give the value on stdin. Other users and your shell history can see an argument.');
  }
  const value = await (process.stdin.isTTY ? askUnseen() : readPiped());
  const { granted, remarks } = await invocation.withRuntime(async ({ secrets }) => {
    const project = await secrets.ofProject();
    return {
      granted: await project.set(invocation.caller, name, value, skill, { host, unsealed }),
      remarks: await project.remarks(invocation.caller, name, skill),
    };
  });
  const next =
    remarks[0]?.kind === 'undeclared' ? '' : ` "skillyard secret grant ${name} --skill ID" gives it to a skill.`;
  const stored =
    granted.length > 0
      ? `Stored ${name}. ${describeGrants(granted, whyUnsealable(value.trim()) ? undefined : skill)}`
      : `Stored ${name} for the project.${next}`;
  invocation.terminal.result({ ok: true, name, ...shown(granted, skill, remarks) }, () =>
    [stored, ...remarks.map(({ message }) => message)].join('\n'),
  );
}

/** An interface with no output echoes nothing. */
async function askUnseen(): Promise<string> {
  const { createInterface } = await import('node:readline');
  const lines = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write('Value (not shown): ');
  const typed: string[] = [];
  // A paste arrives at once, so waiting a moment shows whether it had more lines.
  lines.on('line', (line) => typed.push(line) === 1 && setImmediate(() => lines.close()));
  await new Promise((resolve) => lines.once('close', resolve));
  process.stderr.write('\n');
  if (typed.length > 1 || lines.line)
    throw new UsageError('Pipe in a value that has several lines. Nothing was stored.');
  return typed[0] ?? '';
}

/** Stops once the value is too large to be accepted. */
async function readPiped(): Promise<string> {
  const { MAX_BYTES } = await import('../../../secrets/value.js');
  let text = '';
  for await (const chunk of process.stdin.setEncoding('utf8')) {
    text += chunk as string;
    if (text.length > 2 * MAX_BYTES)
      throw new UsageError(`A secret has at most ${MAX_BYTES} bytes. Nothing was stored.`);
  }
  return text;
}
