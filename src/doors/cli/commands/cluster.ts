import type { Command } from 'commander';
import type { Audit } from '../../../access/audit.js';
import type { FolderStatus, Pushed } from '../../../cluster/catalog/push.js';
import { SkillError } from '../../../skill/errors.js';
import type { Log } from '../../../skill/log.js';
import type { Limits } from '../../../skill/settings.js';
import type { Database, Statement } from '../../../store/database.js';
import { action, type Invocation } from '../invocation.js';
import { counted, table } from '../layout.js';

const MEANINGS: Record<FolderStatus['state'], string> = {
  same: '',
  new: 'is here, and not in the cluster',
  changed: "differs from the cluster's",
  older: 'is what the cluster had earlier; a push brings it back',
  cluster_only: 'is in the cluster, and not here; --prune removes it',
  released: 'came from the marketplace; --prune keeps it',
  refused: '',
};
const MAX_AUDITED = 20;

export function addCluster(program: Command): void {
  const cluster = program.command('cluster').description("compare and change a cluster's skills");
  cluster
    .command('status')
    .description("show how this project's skills differ from the cluster's")
    .action(action(status));
  cluster
    .command('push')
    .description("give the cluster this project's skills")
    .option('--prune', 'also remove the skills that this project lacks')
    .action(action(push));
  cluster
    .command('remove')
    .description('take one folder out of the cluster')
    .argument('<folder>', 'as "cluster status" shows it')
    .action(action(remove));
}

async function status(invocation: Invocation): Promise<void> {
  const { compareSkills } = await import('../../../cluster/catalog/push.js');
  const folders = await withCluster(invocation, ({ db, limits }) => compareSkills(db, invocation.dir, limits));
  const others = folders.filter(({ state }) => state !== 'same');
  invocation.terminal.result(folders, () =>
    [
      table(others.map(({ folder, state, reason }) => [state, folder, reason ?? MEANINGS[state]])),
      `The same here and in the cluster: ${counted(folders.length - others.length, 'folder')}.`,
    ]
      .join('\n')
      .trimStart(),
  );
}

async function push(invocation: Invocation, { prune }: { prune?: true }): Promise<void> {
  const { caller: actor, dir, terminal } = invocation;
  const { pushSkills } = await import('../../../cluster/catalog/push.js');
  const pushed = await withCluster(invocation, ({ db, limits, audit }) => {
    const record = ({ published, removed }: Pushed): Statement => {
      const folders = [...removed, ...published].slice(0, MAX_AUDITED);
      const detail = { published: published.length, removed: removed.length, folders };
      return audit.statement({ actor, action: 'cluster.pushed', subject: 'skills', detail });
    };
    return pushSkills(db, dir, limits, { prune, record });
  });
  const rows = Object.entries(pushed).flatMap(([verb, folders]: [string, string[]]) =>
    folders.map((one) => [verb, one]),
  );
  terminal.result(pushed, () => table(rows) || 'The cluster has all of these skills already.');
}

async function remove(invocation: Invocation, given: string): Promise<void> {
  const { caller: actor, terminal } = invocation;
  const folder = given.trim().replace(/^(?:\.\/)?(?:skills\/)?(.*?)\/*$/s, 'skills/$1');
  const { FolderTable } = await import('../../../cluster/catalog/folder-table.js');
  const removed = await withCluster(invocation, ({ db, audit }) =>
    new FolderTable(db).remove(folder, [audit.statement({ actor, action: 'cluster.removed', subject: folder })]),
  );
  if (!removed)
    throw new SkillError(
      'NOT_FOUND',
      `The cluster has no ${folder}. "skillyard cluster status --json" lists its folders.`,
    );
  terminal.result({ removed: [folder] }, () => `Removed ${folder} from the cluster.`);
}

/** Opens the database alone: a whole runtime would seed the cluster, and fetch every skill. */
async function withCluster<Value>(
  { dir, terminal }: Invocation,
  work: (parts: { db: Database; limits: Limits; audit: Audit }) => Promise<Value>,
): Promise<Value> {
  const log: Log = (entry) => terminal.log(entry);
  const { openSettings } = await import('../../../catalog/settings-file.js');
  const { current } = await openSettings({ dir, log, watch: false });
  if (!current.cluster)
    throw new SkillError(
      'INVALID_INPUT',
      `No skillyard.yaml in ${dir} has "cluster". Add it, or name the project with --dir.`,
    );
  const { Audit } = await import('../../../access/audit.js');
  const db = await (await import('../../../store/open-database.js')).openPostgres(current.cluster.database_url, log);
  const audit = new Audit({ db, settings: () => current, log });
  try {
    return await work({ db, limits: current.limits, audit });
  } finally {
    await audit.close();
    await db.close();
  }
}
