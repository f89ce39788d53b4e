import { join, relative, resolve } from 'node:path';
import type { Command } from 'commander';
import type { InstallRequest } from '../../../authoring/packages/install.js';
import type { PackReport } from '../../../authoring/packages/pack.js';
import { formatProblem } from '../../../core/problem.js';
import { action, type Invocation } from '../invocation.js';
import { counted, table } from '../layout.js';
import { offerShell } from '../offer-shell.js';
import { printable } from '../printable.js';
import { agrees, canAsk } from '../questions.js';
import { UsageError } from '../usage.js';

type InstallOptions = Omit<InstallRequest, 'text'> & { yes?: true };

const FORCE = 'move local work to skills/.replaced/ instead of refusing';

export function addPackages(program: Command): void {
  program
    .command('pack')
    .description('make one archive of a skill and its production dependencies')
    .argument('<id>', 'the skill, as id or id@version')
    .option('--out <file>', 'the archive (default: ID-VERSION.tgz)')
    .option('--sign <key-file>', 'sign it with this Ed25519 key')
    .action(action(pack));
  program
    .command('keygen')
    .description('make a key that signs packages, and print its public half')
    .requiredOption('--out <file>', 'a new file for the private key')
    .action(action(keygen));
  program
    .command('install')
    .description('install or update a skill, or restore those in skillyard-lock.json')
    .argument('[source]', 'a package, a folder, a git URL, or with --from an id')
    .option('--from <url>', 'a marketplace; its token goes in SKILLYARD_MARKET_TOKEN')
    .option('-y, --yes', 'agree to the permissions without being asked; needed with --json or no terminal')
    .option('--ref <ref>', 'a git branch, tag or commit (default: the default branch)')
    .option('--path <folder>', "the skill's folder within the source")
    .option('--as <folder>', 'where under skills/ it goes (default: where it is already, else its id)')
    .option('--signer <key>', 'demand this signer, or "none"; accepts a change of signer')
    .option('--force', FORCE)
    .action(
      action((invocation, text: string | undefined, options: InstallOptions) =>
        text === undefined ? restore(invocation, options) : install(invocation, text, options),
      ),
    );
  program
    .command('uninstall')
    .description('remove an installed skill, and end its grants of secrets')
    .argument('<name>', 'its id, id@version or folder')
    .option('--force', FORCE)
    .action(action(uninstall));
}

async function pack(invocation: Invocation, ref: string, options: { out?: string; sign?: string }): Promise<void> {
  const { caller, dir, terminal } = invocation;
  const { readSigningKey } = await import('../../../authoring/packages/signature.js');
  const key = options.sign === undefined ? undefined : readSigningKey(options.sign);
  const { skill, limits } = await invocation.withOwnSkills(async ({ skills, settings }) => ({
    skill: await skills.show(caller, ref),
    limits: settings.limits,
  }));
  const out = options.out === undefined ? undefined : resolve(options.out);
  const packing = await import('../../../authoring/packages/pack.js');
  const report = await packing.pack({
    folder: join(dir, skill.folder),
    projectDir: dir,
    shown: skill,
    out,
    key,
    limits,
    note: (text) => terminal.note(text),
  });
  terminal.result(report, () => describePack(report));
}

async function keygen({ dir, terminal }: Invocation, { out }: { out: string }): Promise<void> {
  if (/^skills[/\\]/.test(relative(dir, resolve(out)))) {
    throw new UsageError('A key under skills/ could be read by a skill. Name a file elsewhere.');
  }
  const signer = (await import('../../../authoring/packages/signature.js')).createSigningKey(out);
  terminal.result({ file: resolve(out), signer }, () => signer);
  terminal.note(`Keep ${out} secret and out of git. The signer is public: people check it with "install --signer".`);
}

async function install(invocation: Invocation, text: string, { yes, ...options }: InstallOptions): Promise<void> {
  const { caller, terminal } = invocation;
  if (text.trim() === '') throw new UsageError('The source is empty. Name a package, a folder or a git URL.');
  const { registry } = await import('../../../extensions/market/download.js');
  const { planInstall } = await import('../../../authoring/packages/install.js');
  const { isWithin, presentSkillsOf } = await import('../../../authoring/packages/present-skills.js');
  const { describeReview } = await import('../../../authoring/packages/review.js');
  const { apply } = await import('../../../authoring/packages/installed.js');
  const { packageEvent } = await import('../../../authoring/packages/audit-event.js');
  const { holdData, inheritanceNotes } = await import('../../../authoring/packages/hold-data.js');
  const { project, present, settings } = await invocation.withOwnSkills(async (runtime) => ({
    project: { dir: invocation.dir, limits: runtime.settings.limits, registry },
    present: await presentSkillsOf(runtime, caller),
    settings: runtime.settings.skills,
  }));
  const { review, change, unchanged } = await planInstall(project, { text, ...options }, present);
  if (unchanged) return terminal.result({ status: 'unchanged', ...review }, () => `${review.folder} is up to date.`);

  const presentIds = present.map(({ id }) => id);
  review.notes.push(...inheritanceNotes(review, presentIds, settings));
  const shown = describeReview(review);
  if (invocation.command.optsWithGlobals().json) terminal.note(shown);
  else process.stderr.write(`${printable(shown)}\n`);
  if (!yes && !(await confirm(invocation))) {
    terminal.note('Nothing was installed.');
    return invocation.markFailed();
  }
  const newIds = review.skills.map(({ id }) => id).filter((id) => !presentIds.includes(id));
  const held = await invocation.withOwnSkills(({ data }) => holdData(data, newIds));
  const kept = await apply(project, change);
  const status = change.expected ? 'updated' : 'installed';
  terminal.result(
    { status, ...review, kept },
    () => `${change.expected ? 'Updated' : 'Installed'} ${review.name} in ${review.folder}.`,
  );
  noteKept(invocation, kept);
  for (const note of held) terminal.note(note);

  const after = await invocation.withOwnSkills(async (runtime) => {
    await runtime.access.audit.record(packageEvent(caller, status, project.dir, review.folder));
    return { listings: await runtime.skills.list(caller), present: await presentSkillsOf(runtime, caller) };
  });
  for (const { folder, problems = [] } of after.listings) {
    if (isWithin(folder, review.folder))
      for (const one of problems) terminal.log({ level: 'warn', message: formatProblem(one) });
  }
  for (const { id, version, folder, manifest, granted } of after.present) {
    const lacking = isWithin(folder, review.folder)
      ? manifest?.required_secrets.filter((name) => !granted.includes(name))
      : [];
    for (const name of lacking ?? [])
      terminal.note(`${id} needs a secret: skillyard secret set ${name} --skill ${id}@${version}`);
  }
  await offerShell(invocation, { within: review.folder, mayAsk: !yes });
}

async function restore(invocation: Invocation, options: InstallOptions): Promise<void> {
  const stray = (['from', 'ref', 'path', 'as', 'signer'] as const).find((name) => options[name] !== undefined);
  if (stray) throw new UsageError(`--${stray} needs a source. Without one, skillyard-lock.json says what to install.`);
  const { caller, dir, terminal } = invocation;
  const { packageEvent } = await import('../../../authoring/packages/audit-event.js');
  const { registry } = await import('../../../extensions/market/download.js');
  const restoring = await import('../../../authoring/packages/restore.js');
  const results = await invocation.withOwnSkills(async ({ access, settings }) => {
    const all = await restoring.restore({ dir, limits: settings.limits, registry }, options.force ?? false);
    for (const { folder, status } of all)
      if (status === 'restored') await access.audit.record(packageEvent(caller, status, dir, folder));
    return all;
  });
  terminal.result(results, () => table(results.map(({ folder, status }) => [folder, status])));
  if (results.length === 0) terminal.note('skillyard-lock.json names no packages.');
  for (const { folder, kept, error } of results) {
    noteKept(invocation, kept);
    if (error === undefined) continue;
    terminal.log({ level: 'error', skill: folder, message: error });
    invocation.markFailed();
  }
}

async function uninstall(invocation: Invocation, ref: string, { force }: { force?: true }): Promise<void> {
  const { caller, dir, terminal } = invocation;
  const { endingGrants } = await import('../../../authoring/packages/end-grants.js');
  const removal = await import('../../../authoring/packages/uninstall.js');
  const { packageEvent } = await import('../../../authoring/packages/audit-event.js');
  const { dataLeftBy, holdData } = await import('../../../authoring/packages/hold-data.js');
  const { presentSkillsOf } = await import('../../../authoring/packages/present-skills.js');
  const { folder, kept, left, held } = await invocation.withOwnSkills(async (runtime) => {
    const project = { dir, limits: runtime.settings.limits };
    const before = await presentSkillsOf(runtime, caller);
    const removed = await endingGrants(runtime, caller, () => removal.uninstall(project, ref, force ?? false));
    await runtime.access.audit.record(packageEvent(caller, 'removed', dir, removed.folder));
    return { ...removed, held: await holdData(runtime.data, dataLeftBy(removed.folder, before)) };
  });
  for (const grant of left) {
    const message = `${grant.name} is still granted to ${grant.skill} in ${grant.folder}. See "skillyard secret list".`;
    terminal.log({ level: 'warn', message });
  }
  terminal.result({ status: 'removed', folder, kept }, () => `Removed ${folder}.`);
  for (const note of held) terminal.note(note);
  noteKept(invocation, kept);
}

async function confirm(invocation: Invocation): Promise<boolean> {
  if (canAsk(invocation)) return agrees('Install it?');
  throw new UsageError('Nothing was installed: there is no terminal to ask on. If you agree to the above, add --yes.');
}

function noteKept({ terminal }: Invocation, kept: string | undefined): void {
  if (kept) terminal.note(`What the folder held is now in ${kept}.`);
}

function describePack(report: PackReport): string {
  const { name, version, skills, dependencies, left_out: leftOut, saved_bytes: saved, folder_bytes: before } = report;
  const rows = [
    ['packed', `${[name, version].filter(Boolean).join('@')}, ${counted(report.files, 'file')}`],
    ['file', report.file],
    ['digest', report.digest],
    ['signed by', report.signer ?? 'nobody'],
    ['skills', skills.length > 1 ? skills.join(', ') : ''],
    ['dependencies', dependencies.join(', ')],
    ['not carried', report.not_carried.map((one) => `${one} (needs a registry)`).join(', ')],
    ['left out', leftOut.join(', ')],
    [
      'size',
      `${sizeOf(report.bytes)}, from ${sizeOf(before)} on disk: saved ${sizeOf(saved)} (${Math.floor((100 * saved) / before)}%)`,
    ],
  ];
  return table(
    rows.filter(([, value]) => value !== ''),
    Infinity,
  );
}

function sizeOf(bytes: number): string {
  return bytes < 1000
    ? `${bytes} B`
    : bytes < 1e6
      ? `${(bytes / 1e3).toFixed(1)} kB`
      : `${(bytes / 1e6).toFixed(1)} MB`;
}
