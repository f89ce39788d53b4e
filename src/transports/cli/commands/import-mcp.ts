import type { Command } from 'commander';
import type { ImportHost, ImportOptions } from '../../../authoring/mcp/import-host.js';
import { action, type Invocation } from '../invocation.js';
import { agrees, askLine, canAsk } from '../questions.js';
import { listOption, numberOption, UsageError } from '../usage.js';

export function addImportMcp(parent: Command): void {
  parent
    .command('mcp')
    .description('write a skill for each tool of an MCP server, or of all servers in a config file')
    .argument('<source>', "npm:NAME, pypi:NAME, exec:PROGRAM, a URL, or an MCP client's config file")
    .argument('[args...]', "the server's own arguments, after --")
    .option('--yes', 'accept the folders and hosts that the import proposes')
    .option('--host <hosts>', 'what the server may connect to', listOption)
    .option('--folder <path>', 'a folder that it may read, or with PATH:write also change', collect)
    .option('--data', 'give it a folder that lasts, as ${folders.data}')
    .option('--scratch', 'give it a temporary folder, as ${folders.scratch}')
    .option('--program <names>', 'programs of this machine that it needs', listOption)
    .option('--memory <mb>', 'the memory that it may hold (default: 128)', numberOption)
    .option(
      '--secret <names>',
      'secrets that it gets as environment variables (NAME or VARIABLE=NAME), or as its bearer token',
      listOption,
    )
    .option('--env <NAME=value>', "an environment variable; the server gets none of this machine's", collect)
    .option('--header <header>', 'a header for a remote server, as "Name: value"', collect)
    .option('--plain <names>', 'variables, headers and options that only look like credentials', listOption)
    .option('--oauth', 'sign in to a remote server, even with no terminal or where it lists its tools to anyone')
    .option('--client-id <id>', 'an OAuth client that you have registered')
    .option('--client-secret <name>', "the stored secret that holds that client's secret")
    .option('--redirect-url <url>', "this project's public address, followed by /v1/oauth/callback")
    .option('--command <name>', "which of the package's programs to start")
    .option('--with <requirement>', "pin a Python server's dependency, as in httpx==0.27.2", collect)
    .option('--server <names>', 'only these servers of the config file', listOption)
    .option('--tool <names>', 'only these tools', listOption)
    .option('--prefix <name>', "starts each skill's id, and is their group (default: from the server's name)")
    .option('--dry-run', 'show what would be written')
    .showHelpAfterError(
      "Write: import mcp npm:NAME (or pypi:NAME, exec:PROGRAM, a URL or a file), and the server's own arguments after --. Add --help for more.",
    )
    .action(action(run));
}

async function run(invocation: Invocation, source: string, args: string[], options: ImportOptions): Promise<void> {
  const { importMcp } = await import('../../../authoring/mcp/import-mcp.js');
  const { readProjectSettings } = await import('../../../runtime/project-settings.js');
  const { describeImport } = await import('./import-mcp-report.js');
  const { terminal, dir } = invocation;
  const report = await importMcp(
    dir,
    source,
    { ...options, args },
    await readProjectSettings(dir),
    hostFor(invocation),
  );
  const dryRun = options.dryRun ?? false;
  const skills = ('servers' in report ? report.servers : [report]).flatMap((server) => server.skills);
  terminal.result({ ok: skills.length > 0, dry_run: dryRun, ...report, skills }, () => describeImport(report, dryRun));
  if (skills.length === 0) invocation.markFailed();
}

function hostFor(invocation: Invocation): ImportHost {
  const { terminal, caller } = invocation;
  return {
    caller,
    async callIn(dir, skill, secrets) {
      const { openRuntime } = await import('../../../runtime/open-runtime.js');
      const runtime = await openRuntime({ dir, log: (entry) => terminal.log(entry), longLived: false });
      try {
        for (const [name, value] of secrets) await (await runtime.secrets.ofProject()).set(caller, name, value, skill);
        return await runtime.call({ skill, input: {}, caller });
      } finally {
        await runtime.close();
      }
    },
    withSecrets: (work) => invocation.withOwnSkills(({ secrets }) => work(secrets)),
    note: (text) => terminal.note(text),
    person: canAsk(invocation) ? { agrees, askLine, hasQuit: (error) => error instanceof UsageError } : undefined,
  };
}

function collect(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}
