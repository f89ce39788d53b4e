import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Command as Program } from 'commander';
import { textOf } from '../../../core/json.js';
import type { Skill } from '../../../core/skill.js';
import { parseRef, semver } from '../../../core/skill-ref.js';
import { untyped } from '../../../extensions/chat/commands/bind.js';
import { BUILT_IN_FLAGS } from '../../../extensions/chat/commands/built-in.js';
import { findNamed, isFlag, type Parameter } from '../../../extensions/chat/commands/command.js';
import { readCommandsFile } from '../../../extensions/chat/commands/config/commands-file.js';
import { fieldsOf } from '../../../extensions/chat/commands/fields.js';
import { scanCommandLine } from '../command-line.js';
import { printable } from '../printable.js';

/** Their `id` is not that of a skill which exists. */
const OTHER_IDS = new Set(['init', 'new', 'drafts', 'token', 'events', 'market']);

interface Typed {
  /** The whole words, from the command's name on. */
  words: string[];
  /** The word that is being typed. */
  last: string;
  dir: string;
}

/** What the last of `args` may become. Nothing, where a file's name is the best guess. */
export async function candidates(program: Program, args: string[]): Promise<string[]> {
  const before = args.slice(0, -1);
  const last = args.at(-1) ?? '';
  if (before.at(-1) === '--dir' || before.includes('--')) return [];
  const { at, dir } = scanCommandLine(before);
  const asksHelp = before[at] === 'help';
  // The shell has not expanded anything yet.
  const folder = resolve(dir.replace(/^(["'])(.*)\1$/, '$2').replace(/^~(?=\/|$)/, homedir));
  const typed = { words: before.slice(asksHelp ? at + 1 : at), last, dir: folder };
  const [first] = typed.words;
  const builtIn = first === undefined || program.commands.some((command) => command.name() === first);
  const found = [
    ...(builtIn ? await ofBuiltIn(program, typed) : []),
    ...(builtIn && first !== undefined ? [] : await ofConfigured(typed)),
  ];
  return [...new Set(found)].filter((word) => word.startsWith(last) && word !== '' && isOneLine(word));
}

async function ofBuiltIn(program: Program, { words, last, dir }: Typed): Promise<string[]> {
  let command = program;
  const operands: string[] = [];
  for (let at = 0; at < words.length; at++) {
    const word = words[at] as string;
    const inner = operands.length === 0 && command.commands.find((each) => each.name() === word);
    const option = command.options.find(({ long }) => long === word);
    if (inner) command = inner;
    else if (!word.startsWith('-')) operands.push(word);
    else if (option?.required && ++at === words.length) {
      return option.long === '--skill' ? skillIds(dir) : (option.argChoices ?? []);
    }
  }
  const help = command.createHelp();
  const options = help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  const [ref] = operands;
  if (words[0] === 'run' && ref !== undefined) {
    const fields = fieldsOf(choose(await glance(dir), ref)?.manifest.input_schema ?? {});
    const parameters = fields.map((field) => ({ ...untyped(field.name), ...field }));
    return ofParameters(parameters, options, words.slice(words.indexOf(ref) + 1), last);
  }
  if (last.startsWith('-')) return options;
  const argument = command.registeredArguments[operands.length];
  const takesSkill = /^id\b/.test(argument?.name() ?? '') && !OTHER_IDS.has(words[0] ?? '');
  return [
    ...(operands.length === 0 ? help.visibleCommands(command).map((each) => each.name()) : []),
    ...(takesSkill ? await skillIds(dir, argument?.name() === 'id@version') : (argument?.argChoices ?? [])),
  ];
}

async function ofConfigured({ words, last, dir }: Typed): Promise<string[]> {
  const definitions = (await readCommandsFile(dir)).content?.definitions ?? [];
  const next: string[] = [];
  for (const definition of definitions) {
    const names = definition.name.split(' ');
    if (!names.slice(0, words.length).every((name, index) => name === words[index])) continue;
    if (names.length > words.length) {
      next.push(names[words.length] as string);
      continue;
    }
    const skill = choose(await glance(dir), definition.skill);
    const { fitCommand } = await import('../../../extensions/chat/commands/config/fit-command.js');
    const parameters = skill ? fitCommand(definition, skill).command.parameters : [];
    const flags = BUILT_IN_FLAGS.map((name) => `--${name}`);
    return ofParameters(parameters, flags, words.slice(names.length), last);
  }
  return next;
}

function ofParameters(parameters: Parameter[], builtIn: string[], words: string[], last: string): string[] {
  const choices = (parameter: Parameter | undefined): string[] => parameter?.choices.map(textOf) ?? [];
  const named = (word: string): Parameter | undefined => findNamed(parameters, word.replace(/^--/, ''));
  const awaitsValue = (word = ''): boolean => {
    const parameter = named(word);
    return word.startsWith('--') && (parameter ? !isFlag(parameter) : ['--dir', '--idempotency-key'].includes(word));
  };
  const [label, name = ''] = /^([^=:]+)[=:]/.exec(last) ?? [];
  if (label) return choices(named(name)).map((choice) => label + choice);
  if (awaitsValue(words.at(-1))) return choices(named(words.at(-1) ?? ''));
  const filled = words.filter((word, at) => !word.startsWith('--') && !awaitsValue(words[at - 1])).length;
  const places = parameters.filter(({ positional }) => positional);
  const place = places[filled] ?? places.find(({ rest }) => rest);
  if (place && !last.startsWith('-')) return choices(place);
  return [...parameters.filter(({ positional }) => !positional).map((each) => `--${each.name}`), ...builtIn];
}

async function skillIds(dir: string, withVersions = false): Promise<string[]> {
  return (await glance(dir)).map(({ id, version }) => (withVersions ? `${id}@${version}` : id));
}

async function glance(dir: string): Promise<Skill[]> {
  const { glanceAtSkills } = await import('./glance.js');
  return glanceAtSkills(dir);
}

/** Which version is current is in the store, so the newest that fits stands in for it. */
function choose(skills: Skill[], ref: string): Skill | undefined {
  const { id, range } = parseRef(ref);
  return skills.findLast((skill) => skill.id === id && (!range || semver().satisfies(skill.version, range)));
}

function isOneLine(word: string): boolean {
  return printable(word) === word && !/[\t\n]/.test(word);
}
