// The page of the command line.
import { EXIT } from '../../dist/transports/cli/invocation.js';
import { createProgram } from '../../dist/transports/cli/program.js';
import { code, linkTo, listed, page, plain, sentence, table } from './markdown.js';

const program = createProgram();
const common = program.options.filter(({ long }) => long !== '--version');

/** Every command that the help shows, parents first, with a name such as `calls show`. */
export const COMMANDS = commandsUnder(program, []);

function commandsUnder(parent, words, group) {
  const shown = parent.createHelp().visibleCommands(parent);
  return parent.commands
    .filter((command) => shown.includes(command))
    .flatMap((command) => {
      const path = [...words, command.name()];
      const own = group ?? command.helpGroup().replace(/:$/, '');
      return [{ name: path.join(' '), group: own, command }, ...commandsUnder(command, path, own)];
    });
}

export function commandsPage() {
  const groups = [...new Set(COMMANDS.map(({ group }) => group))];
  const within = (group) => COMMANDS.filter((each) => each.group === group);
  const text = page('Command reference', 'the definitions of the commands', [
    '`skillyard --help` lists the commands, `skillyard COMMAND --help` shows one, and `skillyard --version` prints the version. ' +
      'In the forms below, `<name>` is required, `[name]` is optional, and `...` takes several words.',
    table(
      ['To', 'Commands'],
      groups.map((group) => [
        group,
        within(group)
          .filter(({ command }) => command.parent === program)
          .map(({ name }) => linkTo(name))
          .join(', '),
      ]),
    ),
    '## On every command',
    'These options go before or after the name of a command. Results go to stdout, and logs, progress and remarks go to stderr.',
    table(['Option', 'Meaning'], common.map(optionRow)),
    table(
      ['Exit status', 'Meaning'],
      [
        [EXIT.done, 'The command is done.'],
        [EXIT.failed, 'The call, check or command failed, as with any [error code](errors.md).'],
        [EXIT.usage, 'The usage was wrong, and nothing ran. The message is on stderr, even with `--json`.'],
      ],
    ),
    groups.map((group) => [`## ${group}`, within(group).map(commandSection)]),
  ]);
  return { text, undescribed: COMMANDS.flatMap(undescribedIn) };
}

function optionsOf(command) {
  return command.options.filter(({ long, hidden }) => !hidden && !common.some((option) => option.long === long));
}

function termOf(argument) {
  const name = `${argument.name()}${argument.variadic ? '...' : ''}`;
  return argument.required ? `<${name}>` : `[${name}]`;
}

function commandSection({ name, command }) {
  const [args, options] = [command.registeredArguments, optionsOf(command)];
  const inner = COMMANDS.filter((each) => each.command.parent === command);
  const form = [name, ...args.map(termOf), options.length > 0 && '[options]', inner.length > 0 && '[command]'];
  // Commander has no public way to ask for the default subcommand.
  const usual = inner.find((each) => each.command.name() === command._defaultCommandName);
  return [
    `### ${code(name)}`,
    plain(sentence(command.description())),
    `\`\`\`text\nskillyard ${form.filter(Boolean).join(' ')}\n\`\`\``,
    table(
      ['Argument or option', 'Meaning'],
      [...args.map((argument) => [code(termOf(argument)), meaningOf(argument)]), ...options.map(optionRow)],
    ),
    inner.length > 0 && `Under it: ${inner.map((each) => linkTo(each.name)).join(', ')}.`,
    usual && `Without one of these, it runs ${code(usual.name)}.`,
  ];
}

const optionRow = (option) => [code(option.flags), meaningOf(option)];

function meaningOf({ description, argChoices, defaultValue, defaultValueDescription, mandatory }) {
  const usual = defaultValueDescription ?? [defaultValue ?? []].flat().map(code).join(', ');
  const sentences = [
    plain(sentence(description)),
    mandatory && 'It is required.',
    argChoices && `Choose ${listed(argChoices.map(code), 'or')}.`,
    usual && `The default is ${usual}.`,
  ];
  return sentences.filter(Boolean).join(' ');
}

function undescribedIn({ name, command }) {
  return [
    ...(command.description() ? [] : [name]),
    ...command.registeredArguments.filter((each) => !each.description).map((each) => `${name} ${termOf(each)}`),
    ...command.options.filter((each) => !each.description && !each.hidden).map(({ long }) => `${name} ${long}`),
  ];
}
