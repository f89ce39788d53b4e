import { textOf } from '../../../core/json.js';
import { type Command, isFlag, isList, type Menu, type Parameter } from './command.js';

/** Where a line was typed. */
export interface Place {
  /** What stands before a command's name there. */
  prefix: string;
  /** Chat has `status`, and a terminal its own flags. */
  chat: boolean;
}

const MAX_SUMMARY_CHARS = 100;
const MAX_CHOICES = 20;
const MAX_OPTIONS_IN_USAGE = 4;

/** Lists the commands, or those of one group. Columns are not aligned, since chat has no fixed-width type. */
export function overview({ commands, groups }: Menu, { prefix, chat }: Place, group = ''): string {
  const lines = commands
    .filter(({ name }) => group === '' || name.startsWith(`${group} `))
    .map((command) => [usageLine(command, prefix), summaryOf(command)].filter(Boolean).join(' - '));
  const closing = [`${prefix}help COMMAND - How a command is used`];
  if (chat && group === '') closing.push(`${prefix}status CALL_ID - The result of an earlier command`);
  const list = lines.join('\n') || 'There are no commands that you may use.';
  return [groups.get(group), list, closing.join('\n')].filter(Boolean).join('\n\n');
}

export function helpFor(command: Command, { prefix }: Place): string {
  const rows = command.parameters.map(
    (parameter) => `  ${[form(parameter), explain(parameter)].filter(Boolean).join(' - ')}`,
  );
  return [`Usage: ${usageLine(command, prefix)}`, command.description.trim(), rows.join('\n')]
    .filter(Boolean)
    .join('\n\n');
}

export function usageLine(command: Command, prefix: string): string {
  return `${prefix}${command.name} ${usageOf(command)}`.trimEnd();
}

export function usageOf({ parameters, takesAnyName }: Command): string {
  const optional = parameters.filter(({ positional, required }) => !positional && !required);
  return [
    ...parameters.filter(({ positional }) => positional).map(form),
    ...parameters.filter(({ positional, required }) => !positional && required).map(form),
    ...(optional.length > MAX_OPTIONS_IN_USAGE ? ['[options]'] : optional.map((parameter) => `[${form(parameter)}]`)),
    ...(takesAnyName ? ['[--NAME VALUE]...'] : []),
  ].join(' ');
}

/** The first sentence. */
export function summaryOf({ description, fault }: Command): string {
  if (fault) return 'Not available just now';
  const [sentence = ''] = description
    .trim()
    .slice(0, 1000)
    .replace(/\s+/g, ' ')
    .split(/(?<=[.!?]) (?=\p{Lu})|(?<=。)/u);
  const characters = Array.from(sentence);
  return characters.length > MAX_SUMMARY_CHARS ? `${characters.slice(0, MAX_SUMMARY_CHARS - 1).join('')}…` : sentence;
}

function form(parameter: Parameter): string {
  const { name, positional, required, rest, types, takesFiles } = parameter;
  const more = rest || isList(parameter) ? '...' : '';
  if (positional) return required ? `<${name}${more}>` : `[${name}${more}]`;
  if (isFlag(parameter)) return `--${name}`;
  const words: Record<string, string> = { string: 'text', object: 'json', array: 'item' };
  const kind = takesFiles ? 'file' : types.map((type) => words[type] ?? type).join('|');
  return `--${name} <${kind || 'value'}>${more}`;
}

function explain(parameter: Parameter): string {
  const { choices, description = '', format, positional, types } = parameter;
  const listed = choices.slice(0, MAX_CHOICES).map(textOf).join(', ') + (choices.length > MAX_CHOICES ? ', …' : '');
  const facts = [
    // An option's type shows in its form.
    positional && !listed && !types.includes('string') && !isList(parameter) && types.join(' or '),
    (positional || !parameter.takesFiles) && format,
    parameter.required && !positional && 'required',
    listed && `one of: ${listed}`,
    parameter.default !== undefined && `default: ${textOf(parameter.default) || '""'}`,
  ].filter(Boolean);
  return `${description.replace(/\s+/g, ' ').trim()}${facts.length > 0 ? ` (${facts.join('; ')})` : ''}`.trim();
}
