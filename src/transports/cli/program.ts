import { Command, CommanderError } from 'commander';
import { VERSION } from '../../core/version.js';
import { scanCommandLine } from './command-line.js';
import { addAccess } from './commands/access.js';
import { addAgent } from './commands/agent.js';
import { addApprovals } from './commands/approvals.js';
import { addAssign } from './commands/assign.js';
import { addCalls } from './commands/calls.js';
import { addChat } from './commands/chat.js';
import { addCheck } from './commands/check.js';
import { addCluster } from './commands/cluster.js';
import { addCompletion } from './commands/completion.js';
import { addDev } from './commands/dev.js';
import { addDoctor } from './commands/doctor.js';
import { addDrafts } from './commands/drafts.js';
import { addEvents } from './commands/events.js';
import { addFiles } from './commands/files.js';
import { addHealth } from './commands/health.js';
import { addImport } from './commands/import.js';
import { addMarket } from './commands/market.js';
import { addMcp } from './commands/mcp.js';
import { addMigrate } from './commands/migrate.js';
import { addPackages } from './commands/packages.js';
import { addReleases } from './commands/releases.js';
import { addRun } from './commands/run.js';
import { addScaffold } from './commands/scaffold.js';
import { addSearch } from './commands/search.js';
import { addSecrets } from './commands/secrets.js';
import { addServe } from './commands/serve.js';
import { addSkills } from './commands/skills.js';
import { addTest } from './commands/test.js';
import { addWorker } from './commands/worker.js';
import { EXIT } from './invocation.js';
import { printable } from './printable.js';

/** Every command, in the order of the help. Each is loaded at every start, so it imports heavy parts only when run. */
const COMMANDS: Record<string, ((program: Command) => void)[]> = {
  'Use skills:': [addRun, addSkills, addSearch, addAgent, addFiles],
  'Write them:': [addScaffold, addDev, addTest, addImport, addDrafts, addPackages],
  'Serve them:': [addServe, addMcp, addChat],
  'Run a cluster:': [addWorker, addCluster, addMigrate],
  'Find faults:': [addCheck, addDoctor, addCalls, addHealth, addEvents],
  'Control access:': [addAccess, addSecrets, addApprovals, addAssign],
  'Release versions:': [addReleases, addMarket],
};

/** Runs one command line, and gives its exit status. */
export async function runProgram(args: string[]): Promise<number> {
  const program = new Command('skillyard')
    .description('Runs the skills of LLM agents in a kernel sandbox.')
    .version(VERSION, '-V, --version', 'print the version')
    // Keeps `--version` free to be a field of a skill.
    .enablePositionalOptions()
    .configureOutput({ outputError: (text, write) => write(printable(text)) })
    .showHelpAfterError('Add --help to see how it is used.')
    .exitOverride();
  for (const [heading, adders] of Object.entries(COMMANDS)) {
    program.commandsGroup(heading);
    for (const add of adders) add(program);
  }
  program.commandsGroup('Learn more:').helpCommand('help [command]', 'show how a command is used');
  addCompletion(program);
  addCommonOptions(program);

  try {
    await program.parseAsync(await withConfigured(program, args), { from: 'user' });
    return Number(process.exitCode ?? EXIT.done);
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    return error.exitCode === 0 ? EXIT.done : EXIT.usage;
  }
}

/** A built-in command never waits for cli-config.yaml. */
async function withConfigured(program: Command, args: string[]): Promise<string[]> {
  const line = scanCommandLine(args);
  const name = args[line.at];
  const builtIn = program.commands.some((command) => command.name() === name);
  if (builtIn || args[0] === '-V' || args[0] === '--version') return args;
  const { addConfigured } = await import('./configured/add-configured.js');
  return addConfigured(program, args, line);
}

function addCommonOptions(command: Command): void {
  command
    .option('--dir <project>', 'the project folder (default: here)')
    .option('--json', 'print JSON, and log JSON lines')
    .option('--verbose', 'log debug lines too');
  command.commands.forEach(addCommonOptions);
}
