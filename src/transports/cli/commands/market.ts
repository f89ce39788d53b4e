import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { type Command, Option } from 'commander';
import type { Page } from '../../../core/call-record.js';
import { listed } from '../../../core/printout.js';
import { STATUSES, type Status, type Submission } from '../../../extensions/market/submission.js';
import { action, type Invocation } from '../invocation.js';
import { shellWord } from '../layout.js';
import type { MarketLink } from '../market-link.js';
import { numberOption, UsageError } from '../usage.js';

type Handler<Args extends unknown[]> = (invocation: Invocation, market: MarketLink, ...args: Args) => Promise<void>;

interface PublishOptions {
  purpose: string;
  owner?: string;
  latencyGoalMs?: number;
  sign?: string;
}

interface ApproveOptions {
  digest: string;
  basis: string;
  canary?: number;
  allowMajor?: true;
  grantSecrets?: true;
}

const POLL_MS = 300;

const ARGUMENT_HELP: Record<string, string> = {
  'id-or-package': "a skill's id, or the path of a package",
  submission: "the submission's id",
  path: "the file's path within the skill",
};

export function addMarket(program: Command): void {
  subcommand(program, 'publish <id-or-package>', 'submit a skill to a marketplace, and wait for its tests', publish)
    .requiredOption('--purpose <text>', 'what it is for')
    .option('--owner <name>', "who answers for it (default: the manifest's owner)")
    .option('--latency-goal-ms <ms>', "the P95 that it should meet (default: the manifest's)", numberOption)
    .option('--sign <key-file>', 'sign it with this Ed25519 key');
  const market = program.command('market').description('review and release the submissions of a marketplace');
  subcommand(market, 'list', 'list submissions, newest first', list).addOption(
    new Option('--status <status>', 'only those with this status').choices(STATUSES),
  );
  subcommand(market, 'show <submission>', "show a submission's report, its files and what it would change", show);
  subcommand(market, 'file <submission> <path>', 'print one file of a submission', file).option(
    '--diff',
    'print what changed since the current version',
  );
  subcommand(market, 'approve <submission>', "approve another person's submission, and release it", approve)
    .requiredOption('--digest <digest>', 'the digest that "market show" printed')
    .requiredOption('--basis <basis>', 'the basis that "market show" printed')
    .option('--canary <percent>', 'give it only this share of the calls', numberOption)
    .option('--allow-major', 'allow a canary of another major version')
    .option('--grant-secrets', 'grant it the secrets that it asks for (admins only)');
  subcommand(
    market,
    'reject <submission>',
    'reject a submission',
    async (invocation, link, id: string, { reason }: { reason: string }) =>
      tell(invocation, await link.reject(id, reason)),
  ).requiredOption('--reason <text>', 'what its submitter is told');
  subcommand(
    market,
    'withdraw <submission>',
    'withdraw one of your submissions',
    async (invocation, link, id: string) => tell(invocation, await link.withdraw(id)),
  );
  subcommand(market, 'releases', 'list what you can install from the marketplace', releases);
}

function subcommand<Args extends unknown[]>(
  parent: Command,
  usage: string,
  summary: string,
  handler: Handler<Args>,
): Command {
  const command = parent.command(usage);
  for (const argument of command.registeredArguments) argument.description = ARGUMENT_HELP[argument.name()] ?? '';
  return command
    .description(summary)
    .option('--url <url>', "the marketplace's server (default: SKILLYARD_MARKET_URL, else this project)")
    .action(
      action(async (invocation, ...args: unknown[]) => {
        const url = invocation.command.opts<{ url?: string }>().url ?? (process.env.SKILLYARD_MARKET_URL || undefined);
        const { withMarket } = await import('../market-link.js');
        await withMarket(invocation, url, (link) => handler(invocation, link, ...(args as Args)));
      }),
    );
}

async function publish(
  invocation: Invocation,
  market: MarketLink,
  source: string,
  options: PublishOptions,
): Promise<void> {
  const { purpose, owner, latencyGoalMs: latency_goal_ms } = options;
  const bytes = await packageOf(invocation, source, options.sign);
  const { id } = await market.upload({ purpose, owner, latency_goal_ms }, bytes);
  invocation.terminal.note(`Submitted as ${id}. Waiting for its tests.`);
  let { status } = await market.get(id);
  while (status === 'checking') ({ status } = await delay(POLL_MS).then(() => market.get(id)));
  await show(invocation, market, id);
  if (['failed', 'rejected', 'withdrawn'].includes(status)) invocation.markFailed();
}

async function packageOf(invocation: Invocation, source: string, sign: string | undefined): Promise<Uint8Array> {
  const { caller, dir, terminal } = invocation;
  if (statSync(source, { throwIfNoEntry: false })?.isFile()) {
    if (sign === undefined) return readFileSync(source);
    throw new UsageError('--sign belongs to a skill. A package is signed when it is packed.');
  }
  if (/[/\\]|\.tgz$/.test(source)) throw new UsageError(`There is no file ${source}. Name a package, or a skill's id.`);
  const { readSigningKey } = await import('../../../authoring/packages/signature.js');
  const { inScratch } = await import('../../../authoring/packages/scratch.js');
  const { pack } = await import('../../../authoring/packages/pack.js');
  const key = sign === undefined ? undefined : readSigningKey(sign);
  return invocation.withOwnSkills(async ({ skills, settings: { limits } }) => {
    const shown = await skills.show(caller, source);
    const folder = join(dir, shown.folder);
    return inScratch(async (scratch) => {
      const packed = await pack({
        folder,
        projectDir: dir,
        shown,
        out: join(scratch, 'package.tgz'),
        key,
        limits,
        note: (text) => terminal.note(text),
      });
      return readFileSync(packed.file);
    });
  });
}

async function list({ terminal }: Invocation, market: MarketLink, { status }: { status?: Status }): Promise<void> {
  const items = await allOf((cursor) => market.list({ status, cursor }));
  terminal.print(
    listed(items, {
      header: ['ID', 'STATUS', 'SKILL', 'SUBMITTER', 'PURPOSE'],
      row: (one) => [one.id, one.status, `${one.skill}@${one.version}`, one.submitter, one.purpose],
      none: 'There are no submissions for you to see.',
    }),
  );
}

async function show({ terminal, command }: Invocation, market: MarketLink, id: string): Promise<void> {
  const detail = await market.get(id);
  const { describeSubmission } = await import('../describe-submission.js');
  terminal.result(detail, () => describeSubmission(detail));
  const { review, may, digest } = detail;
  if (!review || !may.approve) return;
  const { url, dir } = command.optsWithGlobals<{ url?: string; dir?: string }>();
  const grant = review.secrets.some(({ granted_now }) => granted_now) && '--grant-secrets';
  const words = [id, '--digest', digest, '--basis', review.basis, grant, url && '--url', url, dir && '--dir', dir];
  const line = words.flatMap((word) => (word ? shellWord(word) : []));
  terminal.note(`To release it: skillyard market approve ${line.join(' ')}`);
}

async function file(
  { terminal }: Invocation,
  market: MarketLink,
  id: string,
  path: string,
  options: { diff?: true },
): Promise<void> {
  const view = await market.file(id, path);
  const shown = (options.diff ? view.diff : undefined) ?? view.text;
  terminal.result(view, () => shown?.replace(/\n$/, '') ?? '');
  if (shown === undefined) terminal.note(view.change === 'removed' ? 'This version removes it.' : 'It is not text.');
  else if (options.diff && !view.diff) terminal.note(`There is no diff, so that is the whole file (${view.change}).`);
}

async function approve(invocation: Invocation, market: MarketLink, id: string, options: ApproveOptions): Promise<void> {
  const { digest, basis, canary: canary_percent, allowMajor: allow_major, grantSecrets: grant_secrets } = options;
  tell(invocation, await market.approve(id, { digest, basis, canary_percent, allow_major, grant_secrets }));
}

async function releases({ terminal }: Invocation, market: MarketLink): Promise<void> {
  const items = await allOf((cursor) => market.offers(cursor));
  terminal.print(
    listed(items, {
      header: ['SKILL', 'CURRENT', 'OWNER', 'PURPOSE'],
      row: (one) => [`${one.id}@${one.version}`, one.current ? 'yes' : '', one.owner, one.purpose],
      none: 'The marketplace has nothing for you to install.',
    }),
  );
}

function tell({ terminal }: Invocation, submission: Submission): void {
  const { skill, version, status, canary_percent: percent } = submission;
  terminal.result(submission, () => `${skill}@${version} is ${status}${percent ? ` to ${percent}% of calls` : ''}.`);
}

async function allOf<Item>(page: (cursor: string | undefined) => Promise<Page<Item>>): Promise<Item[]> {
  const all: Item[] = [];
  let cursor: string | undefined;
  do {
    const { items, next_cursor } = await page(cursor);
    all.push(...items);
    cursor = next_cursor;
  } while (cursor !== undefined);
  return all;
}
