import type { Command } from 'commander';
import type { ImportOptions, ImportReport } from '../../../authoring/openapi/import-openapi.js';
import { action, type Invocation } from '../invocation.js';
import { counted, table } from '../layout.js';
import { listOption } from '../usage.js';

export function addImportOpenapi(parent: Command): void {
  parent
    .command('openapi')
    .description('write an HTTP skill for each operation of an OpenAPI document')
    .argument('<file>', 'OpenAPI 2.0 or 3.0 to 3.2, as JSON or YAML')
    .option('--base-url <url>', "the API's address (default: the document's server)")
    .option('--tag <tags>', 'only the operations with one of these tags', listOption)
    .option('--operation <names>', 'only these, by operationId, by skill id or as "GET /path"', listOption)
    .option('--prefix <name>', "starts each skill's id, and names the folder (default: from the title)")
    .option('--bearer <secret>', "send this secret as a bearer token, in place of the document's schemes")
    .option('--dry-run', 'show what would be written')
    .action(action(run));
}

async function run(invocation: Invocation, file: string, options: ImportOptions): Promise<void> {
  const { importOpenapi } = await import('../../../authoring/openapi/import-openapi.js');
  const { terminal, dir } = invocation;
  const report = await importOpenapi(dir, file, options);
  const dryRun = options.dryRun ?? false;
  terminal.result({ ok: report.skipped.length === 0, dry_run: dryRun, ...report }, () => describe(report, dryRun));
  const warned = new Map<string, string[]>();
  for (const { id, warnings } of report.skills) {
    for (const warning of warnings) warned.set(warning, [...(warned.get(warning) ?? []), id]);
  }
  for (const [warning, [id, ...others]] of warned) {
    terminal.log({
      level: 'warn',
      message: `${id}${others.length > 0 ? ` and ${others.length} more` : ''}: ${warning}`,
    });
  }
  if (report.skipped.length > 0) invocation.markFailed();
}

function describe({ skills, skipped }: ImportReport, dryRun: boolean): string {
  const count = (wanted: string): number => skills.filter(({ status }) => status === wanted).length;
  const counts = ['created', 'updated', 'unchanged', 'kept'].map((status) => `${count(status)} ${status}`);
  const hosts = [...new Set(skills.map(({ host }) => host))];
  const secrets = [...new Set(skills.flatMap((skill) => skill.secrets))];
  return [
    skills.length > 0 && table(skills.map(({ status, id, operation }) => [status, id, operation])),
    ...skipped.map(({ operation, reason }) => `skipped ${operation}: ${reason}`),
    `${counted(skills.length + skipped.length, 'operation')}: ${counts.join(', ')}, ${skipped.length} skipped.`,
    count('kept') > 0 && 'A kept skill was edited, so it is left as it is. Remove its skill.yaml to import it afresh.',
    skills.length > 0 && `They may reach ${hosts.join(', ')}.`,
    ...secrets.map(
      (name) =>
        `Run "skillyard secret set ${name}" once, then "skillyard secret grant ${name} --skill ID" for each skill that is to have it.`,
    ),
    secrets.length > 0 &&
      `To seal a secret, so that no other host can ever get it, add --host ${hosts.join(',')} to its grant.`,
    dryRun && 'This was a dry run: nothing was written.',
  ]
    .filter(Boolean)
    .join('\n');
}
