import { type Command, InvalidArgumentError, Option } from 'commander';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../core/durations.js';
import { action, type Invocation } from '../invocation.js';
import { listOption } from '../usage.js';

interface CreateOptions {
  user: string;
  role: string[];
  tenant?: string;
  label?: string;
  /** Milliseconds. */
  expires: number;
}

const UNIT_MS = { s: 1000, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS };

export function addToken(program: Command): void {
  const token = program.command('token').description('create, list and revoke API tokens');
  token
    .command('create')
    .description('make a token and print it, this once')
    .requiredOption('--user <id>', 'the caller that it stands for', trimmed)
    .requiredOption('--role <a,b>', 'its roles: admin, or those of skillyard.yaml', listOption)
    .option('--tenant <name>', 'its tenant: one id in two tenants is two callers', trimmed)
    .option('--label <text>', 'what it is for', trimmed)
    .addOption(
      new Option('--expires <time>', 'its lifetime, such as 30m, 12h or 7d, or never')
        .argParser(lifetimeOption)
        .default(90 * UNIT_MS.d, '90d'),
    )
    .action(action(create));
}

async function create(invocation: Invocation, { user, role, tenant, label, expires }: CreateOptions): Promise<void> {
  const { caller, terminal } = invocation;
  const request = { user, roles: role, tenant, label, lifetimeMs: expires === Infinity ? undefined : expires };
  const made = await invocation.withRuntime(({ access }) => access.tokens.create(caller, request));
  terminal.result(made, () => made.token);
  const expiry = made.expires_at ? `expires at ${made.expires_at}` : 'never expires';
  terminal.note(`This is ${made.id}, for ${made.user}. It ${expiry}, and cannot be shown again.`);
}

function lifetimeOption(written: string): number {
  const text = written.trim();
  if (text.toLowerCase() === 'never') return Infinity;
  // A capital M may mean months.
  const [, count, unit] = /^([1-9]\d{0,5}) ?([smhdSHD])$/.exec(text) ?? [];
  if (!unit) throw new InvalidArgumentError('Give a whole number and s, m (minutes), h or d, as in 30d; or never.');
  return Number(count) * UNIT_MS[unit.toLowerCase() as keyof typeof UNIT_MS];
}

function trimmed(text: string): string {
  return text.trim();
}
