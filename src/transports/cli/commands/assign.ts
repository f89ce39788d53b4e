import type { Command } from 'commander';
import { listed } from '../../../core/printout.js';
import { action, type Invocation } from '../invocation.js';
import { UsageError } from '../usage.js';

interface AssignOptions {
  tenant?: string;
  withoutTenant?: true;
}

export function addAssign(program: Command): void {
  program
    .command('assign')
    .description('give a tenant what its users stored before tenants were recorded')
    .argument('[id...]', 'their ids; with none, list what there is')
    .option('--tenant <name>', 'the tenant of these users')
    .option('--without-tenant', 'these users have none')
    .action(action(assign));
}

async function assign(invocation: Invocation, ids: string[], { tenant, withoutTenant }: AssignOptions): Promise<void> {
  const choices = [tenant, withoutTenant].filter((choice) => choice !== undefined).length;
  if (ids.length === 0 && choices === 0) return list(invocation);
  if (ids.length === 0 || choices !== 1)
    throw new UsageError('Give the ids, and either --tenant NAME or --without-tenant.');
  await invocation.withRuntime(({ access }) => access.assignments.assign(invocation.caller, ids, tenant?.trim()));
  invocation.terminal.result(
    { ok: true, ids, tenant },
    () => `Assigned ${ids.join(', ')} to ${tenant ?? 'no tenant'}.`,
  );
}

async function list(invocation: Invocation): Promise<void> {
  const items = await invocation.withRuntime(({ access }) => access.assignments.list(invocation.caller));
  invocation.terminal.print(
    listed(items, {
      header: ['ID', 'CALLS', 'FILES', 'SECRETS', 'SUBMISSIONS', 'HELD BY'],
      row: ({ id, calls, files, secrets, submissions, withheld, tenant }) => [
        id,
        ...[calls, files, secrets, submissions].map(String),
        withheld ? 'nobody' : tenant ? `the id in ${tenant}` : 'the id without a tenant',
      ],
      none: 'There is nothing to assign.',
    }),
  );
}
