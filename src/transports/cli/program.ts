import { Command, CommanderError } from 'commander';
import { VERSION } from '../../core/version.js';
import { scanCommandLine } from './command-line.js';
import { addAgent } from './commands/agent.js';
import { addApprove } from './commands/approve.js';
import { addAssign } from './commands/assign.js';
import { addChat } from './commands/chat.js';
import { addCheck } from './commands/check.js';
import { addCluster } from './commands/cluster.js';
import { addCompletion } from './commands/completion.js';
import { addConnect } from './commands/connect.js';
import { addDev } from './commands/dev.js';
import { addDoctor } from './commands/doctor.js';
import { addDrafts } from './commands/drafts.js';
import { addEval } from './commands/eval.js';
import { addFiles } from './commands/files.js';
import { addHealth } from './commands/health.js';
import { addImport } from './commands/import.js';
import { addMarket } from './commands/market.js';
import { addMcp } from './commands/mcp.js';
import { addMigrate } from './commands/migrate.js';
import { addPackages } from './commands/packages.js';
import { addRun } from './commands/run.js';
import { addScaffold } from './commands/scaffold.js';
import { addSecrets } from './commands/secrets.js';
import { addServe } from './commands/serve.js';
import { addSettle } from './commands/settle.js';
import { addShow } from './commands/show.js';
import { addTest } from './commands/test.js';
import { addToken } from './commands/token.js';
import { addWorker } from './commands/worker.js';
import { EXIT } from './invocation.js';
import { addOperations, OPERATION_WORDS } from './operations.js';
import { printable } from './printable.js';

/**
 * The order of the help. A word stands for the operations' commands that start with it, and any that are not named come last.
 * Each function is loaded at every start, so it imports heavy parts only when run.
 */
const COMMANDS: Record<string, (string | ((program: Command) => void))[]> = {
  'Use skills:': [addRun, 'list', addShow, 'search', addEval, addAgent, addFiles, addData, 'data', 'servers'],
  'Write them:': [addScaffold, addDev, addTest, addImport, addDrafts, addPackages],
  'Serve them:': [addServe, addMcp, addConnect, addChat],
  'Run a cluster:': [addWorker, addCluster, addMigrate],
  'Find faults:': [addCheck, addDoctor, 'calls', addSettle, addHealth, addEvents, 'events'],
  'Control access:': [addToken, 'token', 'audit', addSecrets, 'secret', 'approvals', addApprove, 'reject', addAssign],
  'Release versions:': ['enable', 'disable', 'deprecate', 'rollout', 'promote', addMarket],
};

/** Scripts and MCP clients wait for these at every start, so the other commands are not set up beside them. */
const SETS_UP_ALONE = new Map<string | undefined, (program: Command) => void>([
  ['run', addRun],
  ['mcp', addMcp],
]);

/** The built-in commands, or only the one that `first` names where that is set up alone. */
export function createProgram(first?: string): Command {
  const program = new Command('skillyard')
    .description('Runs the skills of LLM agents in a kernel sandbox.')
    .version(VERSION, '-V, --version', 'print the version')
    // Keeps `--version` free to be a field of a skill.
    .enablePositionalOptions()
    .configureOutput({ outputError: (text, write) => write(printable(text)) })
    .showHelpAfterError('Add --help to see how it is used.')
    .exitOverride();
  (SETS_UP_ALONE.get(first) ?? addAll)(program);
  addCommonOptions(program);
  return program;
}

/** Runs one command line, and gives its exit status. */
export async function runProgram(args: string[]): Promise<number> {
  const program = createProgram(args[0]);
  try {
    await program.parseAsync(await withConfigured(program, args), { from: 'user' });
    return Number(process.exitCode ?? EXIT.done);
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    return error.exitCode === 0 ? EXIT.done : EXIT.usage;
  }
}

function addAll(program: Command): void {
  const placed = Object.values(COMMANDS).flat();
  const others = [...OPERATION_WORDS].filter((word) => !placed.includes(word));
  const groups: typeof COMMANDS = { ...COMMANDS, 'Do more:': others };
  for (const [heading, items] of Object.entries(groups)) {
    program.commandsGroup(heading);
    for (const item of items) {
      if (typeof item === 'string') addOperations(program, item);
      else item(program);
    }
  }
  program.commandsGroup('Learn more:').helpCommand('help [command]', 'show how a command is used');
  addCompletion(program);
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

function addData(program: Command): void {
  program.command('data').description("list, delete or keep the contents of skills' data folders");
}

function addEvents(program: Command): void {
  program.command('events').description('list, retry or discard events that could not be delivered');
}

function addCommonOptions(command: Command): void {
  command
    .option('--dir <project>', 'the project folder (default: here)')
    .option('--json', 'print JSON, and log JSON lines')
    .option('--verbose', 'log debug lines too');
  command.commands.forEach(addCommonOptions);
}
