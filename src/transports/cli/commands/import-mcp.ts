import type { Command } from 'commander';
import type { ImportOptions, ImportReport } from '../../../authoring/mcp/import-mcp.js';
import { action, type Invocation } from '../invocation.js';
import { counted, table } from '../layout.js';
import { listOption } from '../usage.js';

export function addImportMcp(parent: Command): void {
  parent
    .command('mcp')
    .description('write a skill for each tool of a stdio MCP server, which then runs in the sandbox')
    .argument('<package>', 'npm:NAME or pypi:NAME, with or without @VERSION')
    .argument('[args...]', "the server's own arguments, after --")
    .option('--host <hosts>', 'what the server may connect to (default: nothing)', listOption)
    .option('--secret <names>', 'secrets that it gets as environment variables', listOption)
    .option('--env <NAME=value>', 'a plain environment variable', collect)
    .option('--scratch', 'give it a temporary folder')
    .option('--command <name>', "which of the package's programs to start")
    .option('--tool <names>', 'only these tools', listOption)
    .option('--prefix <name>', "starts each skill's id (default: from the package's name)")
    .option('--dry-run', 'show what would be written')
    .showHelpAfterError(
      "Write: import mcp npm:NAME (or pypi:NAME), and the server's own arguments after --. Add --help for more.",
    )
    .action(action(run));
}

async function run(invocation: Invocation, source: string, args: string[], options: ImportOptions): Promise<void> {
  const { importMcp } = await import('../../../authoring/mcp/import-mcp.js');
  const { readProjectSettings } = await import('../../../runtime/project-settings.js');
  const { terminal, dir, caller } = invocation;
  const report = await importMcp(
    dir,
    source,
    { ...options, args, settings: await readProjectSettings(dir) },
    async (trial, skill) => {
      const { openRuntime } = await import('../../../runtime/open-runtime.js');
      const runtime = await openRuntime({ dir: trial, log: (entry) => terminal.log(entry), longLived: false });
      return runtime.call({ skill, input: {}, caller }).finally(() => runtime.close());
    },
  );
  const dryRun = options.dryRun ?? false;
  terminal.result({ ok: report.skills.length > 0, dry_run: dryRun, ...report }, () => describe(report, dryRun));
  if (report.skills.length === 0) invocation.markFailed();
}

function collect(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

function describe({ skills, skipped, hosts, secrets, package: name }: ImportReport, dryRun: boolean): string {
  return [
    skills.length > 0 && table(skills.map(({ status, id, tool }) => [status, id, tool])),
    ...skipped.map(({ tool, reason }) => `skipped ${tool}: ${reason}`),
    `${counted(skills.length, 'tool')} of ${name}, which may reach ${hosts.join(', ') || 'no host'}.`,
    skills.some(({ status }) => status === 'kept') &&
      'A kept skill was edited, and stays on the version that it names. Change that, or remove its skill.yaml and import again.',
    ...secrets.map(
      (secret) =>
        `Store ${secret} with "skillyard secret set", and grant it to each tool with "skillyard secret grant ${secret} --skill ID".`,
    ),
    dryRun && 'This was a dry run: no skill was written.',
  ]
    .filter(Boolean)
    .join('\n');
}
