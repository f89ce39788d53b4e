import { join } from 'node:path';
import type { Command } from 'commander';
import { action, type Invocation } from '../invocation.js';
import { counted } from '../layout.js';

export function addMigrate(program: Command): void {
  program
    .command('migrate')
    .description("copy this machine's state to a cluster")
    .option('--to <url>', 'the Postgres database (default: cluster.database_url)')
    .action(action(migrate));
}

async function migrate({ dir, terminal }: Invocation, { to }: { to?: string }): Promise<void> {
  const { migrateProject } = await import('../../../extensions/cluster/migrate/migrate-project.js');
  const { readProjectSettings } = await import('../../../runtime/project-settings.js');
  const migration = await migrateProject(dir, await readProjectSettings(dir), to, (entry) => terminal.log(entry));
  const { copied, key, configured } = migration;
  terminal.result(migration, () => {
    if (!copied) return 'The cluster was given this state earlier. Nothing was changed.';
    const { tables, skills, files, packages } = copied;
    const rows = Object.values(tables).reduce((sum, count) => sum + count, 0);
    return `Copied ${counted(rows, 'row')}, ${counted(skills, 'skill folder')}, ${counted(files, 'stored file')} and ${counted(packages, 'package')}.`;
  });
  const keys = {
    environment: 'Give every node the SKILLYARD_KEY that this command had.',
    file: `Give every node the content of ${join(dir, '.skillyard/key')} as SKILLYARD_KEY.`,
    none: 'Give every node the same SKILLYARD_KEY. "openssl rand -base64 32" makes one.',
  };
  terminal.note(keys[key]);
  if (!configured) terminal.note('Set cluster.database_url in skillyard.yaml to this database.');
  terminal.note('Do not serve this project without "cluster" again: its queued and waiting calls would run twice.');
}
