import { type Command, InvalidArgumentError } from 'commander';
import type { Grant } from '../../../secrets/grants.js';
import type { ProjectSecrets, SecretListing } from '../../../secrets/project-secrets.js';
import { action, type Invocation } from '../invocation.js';
import { counted, table } from '../layout.js';
import { UsageError } from '../usage.js';

const NAME = ['<name>', 'as in required_secrets'] as const;

export function addSecrets(program: Command): void {
  const secret = program.command('secret').description('store secrets, and grant them to skills');
  secret
    .command('set')
    .description('store the value that stdin gives')
    .argument(...NAME)
    .option(
      '--skill <id>',
      'store it for this skill alone, and grant it (default: for the project, with no grant)',
      onlyOnce,
    )
    // Commander's own complaint could repeat a value that was typed here.
    .allowExcessArguments()
    .action(action(set));
  secret.command('list').description('show secrets and grants, but no values').action(action(list));
  secret
    .command('grant')
    .description('let a skill have a secret, with the hosts and dependencies that it has now')
    .argument(...NAME)
    .requiredOption('--skill <id>', 'id for the current version, or id@version', onlyOnce)
    .action(action(grant));
  secret
    .command('revoke')
    .description('take a secret from a skill, and keep the value')
    .argument(...NAME)
    .requiredOption('--skill <id>', 'id for every version, or id@version for one', onlyOnce)
    .action(action(revoke));
  secret
    .command('delete')
    .description("delete the project's stored value")
    .argument(...NAME)
    .option('--skill <id>', "delete this skill's value and grant instead", onlyOnce)
    .option('--user <id>', "delete this user's values instead", onlyOnce)
    .option('--tenant <name>', "that user's tenant", onlyOnce)
    .action(action(remove));
}

async function set(invocation: Invocation, name: string, { skill }: { skill?: string }): Promise<void> {
  if (invocation.command.args.length > 1 || name.includes('=')) {
    throw new UsageError('Give the value on stdin. Other users and your shell history can see an argument.');
  }
  const value = await (process.stdin.isTTY ? askUnseen() : readPiped());
  const granted = await withSecrets(invocation, (secrets) => secrets.set(invocation.caller, name, value, skill));
  invocation.terminal.result({ ok: true, name, grant: granted }, () =>
    granted
      ? `Stored ${name}. ${describeGrant(granted)}`
      : `Stored ${name} for the project. "skillyard secret grant ${name} --skill ID" gives it to a skill.`,
  );
}

async function list(invocation: Invocation): Promise<void> {
  const listings = await withSecrets(invocation, (secrets) => secrets.list(invocation.caller));
  invocation.terminal.result(listings, () =>
    listings.length === 0
      ? 'There are no secrets. "skillyard secret set NAME --skill ID" stores one.'
      : table([['NAME', 'VALUES', 'GRANTED TO'], ...listings.map(rowOf)], Infinity),
  );
}

async function grant(invocation: Invocation, name: string, { skill }: { skill: string }): Promise<void> {
  const granted = await withSecrets(invocation, (secrets) => secrets.grant(invocation.caller, name, skill));
  invocation.terminal.result({ ok: true, name, grant: granted }, () => describeGrant(granted));
}

async function revoke(invocation: Invocation, name: string, { skill }: { skill: string }): Promise<void> {
  await withSecrets(invocation, (secrets) => secrets.revoke(invocation.caller, name, skill));
  invocation.terminal.result({ ok: true, name, skill }, () => `Revoked ${name} from ${skill}.`);
}

async function remove(
  invocation: Invocation,
  name: string,
  of: { skill?: string; user?: string; tenant?: string },
): Promise<void> {
  await withSecrets(invocation, (secrets) => secrets.delete(invocation.caller, name, of));
  invocation.terminal.result({ ok: true, name }, () => `Deleted ${name} of ${of.skill ?? of.user ?? 'the project'}.`);
}

function withSecrets<Value>(invocation: Invocation, work: (secrets: ProjectSecrets) => Promise<Value>): Promise<Value> {
  return invocation.withRuntime(async ({ secrets }) => work(await secrets.ofProject()));
}

function describeGrant({ name, skill, folder, hosts, dependencies }: Grant): string {
  const invokes = dependencies.length > 0 ? ` and invoke ${dependencies.join(', ')}` : '';
  return `Granted ${name} to ${skill} in ${folder}, which may reach ${hosts.join(', ') || 'no host'}${invokes}.`;
}

function rowOf({ name, values, users, grants }: SecretListing): string[] {
  const levels = values.map(({ skill = 'project', source }) => `${skill} (${source})`);
  if (users > 0) levels.push(counted(users, 'user'));
  const skills = grants.map(
    ({ skill, folder, lapsed }) => `${skill} in ${folder}${lapsed ? ` (lapsed: ${lapsed})` : ''}`,
  );
  return [name, levels.join(', ') || 'none', skills.join(', ') || 'none'];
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

/** Commander would keep the last one, and the others would seem to have been granted or revoked too. */
function onlyOnce(value: string, earlier: string | undefined): string {
  if (earlier !== undefined)
    throw new InvalidArgumentError('Give this option once, and run the command again for each other one.');
  return value;
}
