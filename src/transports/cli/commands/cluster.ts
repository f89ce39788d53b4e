import type { Command } from 'commander';
import type { Deployment } from '../../../extensions/cluster/catalog/deployment.js';
import type { FolderStatus } from '../../../extensions/cluster/catalog/push.js';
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
  const folders = await withDeployment(invocation, (deployment) => deployment.status());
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

async function push(invocation: Invocation, options: { prune?: true }): Promise<void> {
  const pushed = await withDeployment(invocation, (deployment) => deployment.push(invocation.caller, options));
  const rows = Object.entries(pushed).flatMap(([verb, folders]: [string, string[]]) =>
    folders.map((one) => [verb, one]),
  );
  invocation.terminal.result(pushed, () => table(rows) || 'The cluster has all of these skills already.');
}

async function remove(invocation: Invocation, path: string): Promise<void> {
  const folder = await withDeployment(invocation, (deployment) => deployment.remove(invocation.caller, path));
  invocation.terminal.result({ removed: [folder] }, () => `Removed ${folder} from the cluster.`);
}

async function withDeployment<Value>(
  { dir, terminal }: Invocation,
  work: (deployment: Deployment) => Promise<Value>,
): Promise<Value> {
  const { Deployment } = await import('../../../extensions/cluster/catalog/deployment.js');
  const { readProjectSettings } = await import('../../../runtime/project-settings.js');
  const deployment = await Deployment.open(dir, await readProjectSettings(dir), (entry) => terminal.log(entry));
  return work(deployment).finally(() => deployment.close());
}
