import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { AuditEntry, AuditQuery } from '../../../auth/audit-rows.js';
import type { RevokeOptions, TokenCalls, TokenRecord } from '../../../auth/tokens.js';
import { describeOwner, ownerOf } from '../../../core/caller.js';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../core/durations.js';
import { action, type Invocation } from '../invocation.js';
import { printList } from '../print-list.js';
import { listOption, numberOption } from '../usage.js';

interface CreateOptions {
  user: string;
  role: string[];
  tenant?: string;
  label?: string;
  /** Milliseconds. */
  expires: number;
}

/** Twice the time in which a running server hears of a change. */
const SPREAD_MS = 500;
const UNIT_MS = { s: 1000, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS };

export function addAccess(program: Command): void {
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
  token.command('list').description('list the tokens').action(action(list));
  token
    .command('revoke')
    .description('stop a token from working')
    .argument('<id>', "the token's id, or the token itself")
    .option('--cancel-calls', 'cancel its accepted async calls too')
    .action(action(revoke));
  program
    .command('audit')
    .description('show who changed, approved or was refused what')
    .option('--actor <id>', 'only what this caller did')
    .option('--tenant <name>', 'with --actor: only in this tenant')
    .option('--action <name>', 'one action, such as token.revoked, or a family, such as token')
    .option('--subject <id>', 'only entries about this skill, call or token')
    .option('--limit <number>', 'at most this many', numberOption)
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(action(audit));
}

async function create(invocation: Invocation, { user, role, tenant, label, expires }: CreateOptions): Promise<void> {
  const { caller, terminal } = invocation;
  const request = { user, roles: role, tenant, label, lifetimeMs: expires === Infinity ? undefined : expires };
  const made = await invocation.withRuntime(({ access }) => access.tokens.create(caller, request));
  terminal.result(made, () => made.token);
  const expiry = made.expires_at ? `expires at ${made.expires_at}` : 'never expires';
  terminal.note(`This is ${made.id}, for ${made.user}. It ${expiry}, and cannot be shown again.`);
}

async function list(invocation: Invocation): Promise<void> {
  const { caller, terminal } = invocation;
  const tokens = await invocation.withRuntime(({ access }) => access.tokens.list(caller));
  const header = ['ID', 'USER', 'ROLES', 'STATUS', 'EXPIRES', 'LABEL'];
  printList(terminal, tokens, { header, row: tokenRow, none: 'There are no tokens.' });
}

async function revoke(invocation: Invocation, id: string, { cancelCalls }: RevokeOptions): Promise<void> {
  const revoked = await invocation.withRuntime(({ access }) =>
    access.tokens.revoke(invocation.caller, id, { cancelCalls }),
  );
  // Whoever reads "revoked" will try the token next.
  await sleep(SPREAD_MS);
  invocation.terminal.result(revoked, () => describeRevoked(revoked));
}

function describeRevoked(revoked: TokenRecord & Partial<TokenCalls>): string {
  const { id, user, cancelled_calls: cancelled = [], continuing_calls: continuing = [] } = revoked;
  const lines = [`Revoked ${id}, a token of ${user}.`];
  if (cancelled.length > 0) lines.push(`Cancelled these calls: ${cancelled.join(', ')}`);
  if (continuing.length > 0) {
    lines.push(`These accepted calls go on: ${continuing.join(', ')}`);
    lines.push(`To cancel them, run "skillyard token revoke ${id} --cancel-calls".`);
  }
  return lines.join('\n');
}

async function audit(invocation: Invocation, query: AuditQuery): Promise<void> {
  const { caller, terminal } = invocation;
  const { items, next_cursor } = await invocation.withRuntime(({ access }) => access.audit.list(caller, query));
  const header = ['AT', 'ACTOR', 'DOOR', 'ACTION', 'SUBJECT', 'TIMES', 'DETAIL'];
  printList(terminal, items, {
    header,
    row: auditRow,
    none: 'No entries found.',
    whole: true,
    nextCursor: next_cursor,
  });
}

function tokenRow({ id, user, roles, status, expires_at, label }: TokenRecord): string[] {
  return [id, user, roles.join(','), status, expires_at ?? 'never', label ?? ''];
}

function auditRow(entry: AuditEntry): string[] {
  const detail = entry.detail ? JSON.stringify(entry.detail) : '';
  return [
    entry.at,
    describeOwner(ownerOf({ id: entry.actor, tenant: entry.tenant })),
    entry.door,
    entry.action,
    entry.subject,
    String(entry.times),
    detail,
  ];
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
