import type { Command } from 'commander';
import { isError } from '../../../config/yaml/finding.js';
import { SkillError } from '../../../core/errors.js';
import { formatProblem } from '../../../core/problem.js';
import { type CommandsContent, readCommandsFile } from '../../../extensions/chat/commands/config/commands-file.js';
import { commandName } from '../../../extensions/chat/commands/interpret.js';
import type { CommandLine } from '../command-line.js';
import { action } from '../invocation.js';
import { printable } from '../printable.js';

const HEADING = "This project's commands:";

/** Adds the commands of cli-config.yaml to the program, and gives the arguments that it is then to parse. */
export async function addConfigured(program: Command, args: string[], { at, dir }: CommandLine): Promise<string[]> {
  const builtIn = new Set(['help', ...program.commands.map((command) => command.name())]);
  const asksHelp = args[at] === 'help';
  const typed = args[asksHelp ? at + 1 : at];
  if (typed !== undefined && builtIn.has(typed)) return args;

  const { content, problems } = await readCommandsFile(dir);
  if (!content) {
    const errors = problems.filter(isError).map(formatProblem).join('\n');
    program.addHelpText('after', printable(`\n${HEADING}\n  ${errors.replaceAll('\n', '\n  ')}`));
    if (typed === undefined || typed.startsWith('-')) return args;
    const message = `${JSON.stringify(typed)} is no built-in command, and the project's own cannot be read.\n${errors}`;
    lenient(program, typed).action(action(() => Promise.reject(new SkillError('INVALID_INPUT', message))));
    return asksHelp ? args.toSpliced(at, 1) : args;
  }

  // Commander would drop the "--", which the binding needs to see.
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const summaries = summarise(content);
  program.commandsGroup(HEADING);
  for (const [name, summary] of summaries) {
    if (builtIn.has(name)) continue;
    lenient(program, name)
      .summary(printable(summary))
      .action(
        action(async (invocation) => {
          const { runConfigured } = await import('./run-configured.js');
          await runConfigured(invocation, [name, ...invocation.command.args], args.slice(end));
        }),
      );
  }
  const name = commandName(typed ?? '');
  if (!summaries.has(name) || builtIn.has(name)) return args;
  const rest = args.slice(asksHelp ? at + 2 : at + 1, end);
  return [...args.slice(0, at), name, ...rest, ...(asksHelp ? ['--help'] : [])];
}

/** `--verbose` is left among the words, since a skill may have such a field. */
function lenient(program: Command, name: string): Command {
  return program
    .command(name)
    .option('--dir <project>')
    .option('--json')
    .option('--idempotency-key <key>')
    .helpOption(false)
    .allowUnknownOption()
    .allowExcessArguments();
}

/** From the file alone, so that asking for help opens no project. */
function summarise({ definitions, groups }: CommandsContent): Map<string, string> {
  const summaries = new Map<string, string>();
  for (const { name, description, skill } of definitions) {
    const [first = name, second] = name.split(' ');
    const siblings = second === undefined ? '' : `see "skillyard ${first} --help"`;
    summaries.set(
      first,
      (siblings ? (groups.get(first) ?? siblings) : (description ?? `call ${skill}`)).replace(/\s+/g, ' '),
    );
  }
  return summaries;
}
