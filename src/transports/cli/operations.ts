import { type Command, Option } from 'commander';
import { type Field, splitInput } from '../../core/operation.js';
import { perform, type RuntimeOperation } from '../../operations/operation.js';
import { OPERATIONS } from '../../operations/table.js';
import { action } from './invocation.js';
import { outline } from './layout.js';
import { listOption, numberOption, onlyOnce } from './usage.js';

/** The first word of each plain command. */
export const OPERATION_WORDS = new Set(OPERATIONS.flatMap(({ command }) => command?.usage.split(' ', 1) ?? []));

/** Adds the plain commands that start with this word. A parent that is not there yet is made. */
export function addOperations(program: Command, word: string): void {
  for (const entry of OPERATIONS) {
    const { usage, isDefault } = entry.command ?? {};
    if (usage !== word && !usage?.startsWith(`${word} `)) continue;
    const [, sub, argument] = /^\S+(?: ([a-z-]+))?(?: (<.+>))?$/.exec(usage) ?? [];
    const command = sub ? commandNamed(program, word).command(sub, { isDefault }) : program.command(word);
    if (argument) command.argument(argument, entry.command?.argumentHelp);
    define(command, entry);
  }
}

export function commandNamed(program: Command, name: string): Command {
  return program.commands.find((command) => command.name() === name) ?? program.command(name);
}

function define(command: Command, entry: RuntimeOperation): void {
  const { argument, options } = splitInput(entry);
  const flags = options.map(([key, field]) => [key, optionOf(key, field, entry.command?.refusesRepeats)] as const);
  for (const [, option] of flags) command.addOption(option);
  command.description(entry.command?.help ?? asHelp(entry.summary)).action(
    action(async (invocation) => {
      const values = command.opts<Record<string, unknown>>();
      const given = flags.map(([key, option]) => [key, values[option.attributeName()]] as const);
      const input = Object.fromEntries(given.filter(([, value]) => value !== undefined));
      if (argument) input[argument] = command.args.join(' ');
      const output = await invocation.withRuntime((runtime) => perform(entry, runtime, invocation.caller, input));
      const json = output ?? { ok: true };
      const printout = (await entry.command?.print?.(output, input, invocation)) ?? { text: await outline(json) };
      invocation.terminal.print({ json, ...printout });
    }),
  );
}

function optionOf(key: string, field: Field, refusesRepeats = false): Option {
  const { type, description, required = false } = field;
  const flag = `--${key.replaceAll('_', '-')}`;
  if (type === 'boolean') return new Option(flag, asHelp(description));
  const isNumber = type === 'integer' || type === 'number';
  const placeholder = field.placeholder ?? (isNumber ? 'number' : type === 'list' ? 'a,b' : key);
  const option = new Option(`${flag} <${placeholder}>`, asHelp(description)).makeOptionMandatory(required);
  if (field.enum) return option.choices(field.enum);
  if (type === 'list') return option.argParser(listOption);
  if (isNumber)
    return option.argParser((text) => numberOption(key.endsWith('percent') ? text.replace(/%$/, '') : text));
  return refusesRepeats ? option.argParser(onlyOnce) : option;
}

/** Help lines start in lower case, and have no full stop. */
function asHelp(sentence: string): string {
  return sentence.charAt(0).toLowerCase() + sentence.slice(1).replace(/\.$/, '');
}
