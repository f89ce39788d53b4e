import { checkShape } from '../../../../config/yaml/check-shape.js';
import { type Finding, isError, type KeyPath, problemIn, quote } from '../../../../config/yaml/finding.js';
import { readYaml, type YamlFile } from '../../../../config/yaml/read-yaml.js';
import { isObject, type Json } from '../../../../core/json.js';
import { foldName } from '../../../../core/nearest.js';
import type { Problem } from '../../../../core/problem.js';
import { BUILT_IN_COMMANDS, BUILT_IN_FLAGS } from '../built-in.js';
import { commandName } from '../interpret.js';
import { parseTemplate } from '../template.js';
import type { Argument, CommandsFile, Definition } from './commands-file.js';
import { commandsSchema, type WrittenArgument, type WrittenCommand } from './commands-schema.js';

const MAX_COMMANDS = 2000;
const MAX_ARGUMENTS = 100;
const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]{0,63}$/u;
const ARGUMENT = /^(--|[—–])?([\p{L}_][\p{L}\p{M}\p{N}_-]{0,63})(\.\.\.|…)?$/u;

/** All that the file's text decides. Whether its commands fit their skills is for `fitCommand`. */
export function checkCommands(file: string, bytes: Uint8Array): CommandsFile {
  const yaml = readYaml(file, bytes);
  if (!yaml.value) return { problems: yaml.problems };
  const written = spellOut(yaml.value) as Record<string, Json>;
  const { data, findings } = checkShape(commandsSchema, written, yaml);
  const reader = new Reader(yaml, findings, (finding) => problemIn(file, finding, yaml.lineOf(finding.path)));
  reader.readLevel(data?.commands ?? [], ['commands'], '');
  const { definitions, groups, locate } = reader;
  if (definitions.length > MAX_COMMANDS) {
    findings.push({ path: ['commands'], message: `There are over ${MAX_COMMANDS} commands.`, fix: 'Remove some.' });
  }
  const problems = [...yaml.problems, ...findings.map(locate)];
  return problems.some(isError) ? { problems } : { content: { definitions, groups }, problems };
}

/** Drops `x-` keys, and makes a map of each argument that is only a name. */
function spellOut(value: Json): Json {
  if (Array.isArray(value)) return value.map(spellOut);
  if (!isObject(value)) return value;
  const entries = Object.entries(value).filter(([key]) => !key.startsWith('x-'));
  return Object.fromEntries(
    entries.map(([key, item]) => {
      if (key === 'commands' || key === 'subcommands') return [key, spellOut(item)];
      if (key !== 'args' && key !== 'flags') return [key, item];
      const list = typeof item === 'string' ? item.split(/[\s,]+/).filter(Boolean) : item;
      return [
        key,
        Array.isArray(list) ? list.map((name) => (typeof name === 'string' ? { name } : spellOut(name))) : list,
      ];
    }),
  );
}

class Reader {
  readonly definitions: Definition[] = [];
  readonly groups = new Map<string, string>();
  readonly locate: (finding: Finding) => Problem;
  readonly #yaml: YamlFile;
  readonly #findings: Finding[];

  constructor(yaml: YamlFile, findings: Finding[], locate: (finding: Finding) => Problem) {
    this.#yaml = yaml;
    this.#findings = findings;
    this.locate = locate;
  }

  readLevel(commands: WrittenCommand[], at: KeyPath, group: string): void {
    const seen = new Set<string>();
    for (const [index, command] of commands.entries()) {
      const path = [...at, index];
      const word = commandName(command.name);
      const name = `${group} ${word}`.trim();
      this.#checkName(word, group, [...path, 'name']);
      if (seen.has(word)) this.#refuse([...path, 'name'], `There are two commands ${quote(name)}.`, 'Rename one.');
      seen.add(word);
      const { name: _, description, subcommands, ...own } = command;
      const [stray] = Object.keys(own);
      if (subcommands?.length) {
        if (stray)
          this.#refuse([...path, stray], `${quote(name)} has subcommands and "${stray}".`, 'Move it into one of them.');
        if (description) this.groups.set(name, description);
        this.readLevel(subcommands, [...path, 'subcommands'], name);
      } else if (command.skill_id) this.#readCommand(command, name, command.skill_id, path);
      else this.#refuse(path, `${quote(name)} calls no skill.`, 'Give it "skill_id", or "subcommands".');
    }
  }

  #checkName(word: string, group: string, path: KeyPath): void {
    if (!NAME.test(word)) {
      this.#refuse(path, `${quote(word)} cannot name a command.`, 'Use one word of letters, digits, "-" and "_".');
    } else if (word === 'help' || (word === 'status' && group === '')) {
      this.#refuse(path, `"${word}" is a command of Skillyard's own.`, 'Choose another name.');
    } else if (group === '' && BUILT_IN_COMMANDS.includes(word)) {
      this.#warn(path, `"skillyard ${word}" is built in, so this command works only in chat.`, 'Choose another name.');
    }
  }

  #readCommand(command: WrittenCommand, name: string, skill: string, path: KeyPath): void {
    const { args = [], flags = [], reply, input: fixed = {}, description } = command;
    if (args.length + flags.length > MAX_ARGUMENTS) {
      return this.#refuse(path, `${quote(name)} has over ${MAX_ARGUMENTS} arguments.`, 'List fewer.');
    }
    const listed = [
      ...args.flatMap((written, index) => this.#readArgument(written, [...path, 'args', index])),
      ...flags
        .flatMap((written, index) => this.#readArgument({ ...written, type: 'boolean' }, [...path, 'flags', index]))
        .map((flag) => ({ ...flag, positional: false, rest: false })),
    ];
    this.#checkTogether(listed, Object.keys(fixed));
    const parsed = reply === undefined ? undefined : parseTemplate(reply);
    if (parsed && 'fault' in parsed) {
      this.#refuse([...path, 'reply'], `In the reply, ${parsed.fault}.`, 'Write {{field}}, or {{#list}}…{{/list}}.');
    } else if (reply?.includes('${')) {
      this.#warn([...path, 'reply'], 'In a reply, "${" is plain text.', 'For a field of the output, write {{field}}.');
    }
    const otherFields = command.other_fields ?? true;
    const typed = this.#yaml.typedAt([...path, 'input']);
    this.definitions.push({
      name,
      description,
      skill,
      listed,
      otherFields,
      fixed,
      typed,
      reply,
      path,
      locate: this.locate,
    });
  }

  #readArgument(written: WrittenArgument, path: KeyPath): Argument[] {
    const [, dashes, name, dots] = ARGUMENT.exec(written.name) ?? [];
    if (name === undefined || (dashes && dots)) {
      this.#refuse(path, `${quote(written.name)} cannot name an argument.`, 'Write it as city, city... or --city.');
      return [];
    }
    if ((dashes || path.at(-2) === 'flags') && BUILT_IN_FLAGS.includes(name)) {
      this.#warn(
        path,
        `At a terminal, --${name} is a flag of Skillyard's own.`,
        `Rename it, or type ${name}:VALUE there.`,
      );
    }
    return [{ ...written, name, positional: !dashes, rest: !!dots, typed: this.#yaml.typedAt(path), path }];
  }

  #checkTogether(listed: Argument[], fixed: string[]): void {
    const names = new Set<string>();
    const fields = new Set(fixed.map(foldName));
    const last = listed.findLast(({ positional }) => positional);
    for (const argument of listed) {
      const { name, field = name, path } = argument;
      if (names.has(foldName(name)) || fields.has(foldName(field))) {
        this.#refuse(path, `${quote(name)} is given twice in this command.`, 'Keep one.');
      }
      names.add(foldName(name));
      fields.add(foldName(field));
      if (argument.rest && argument !== last) {
        this.#refuse(path, `${quote(name)} takes the rest of the line, but others follow it.`, 'Put it last.');
      }
    }
  }

  #refuse(path: KeyPath, message: string, fix: string): void {
    this.#findings.push({ path, message, fix });
  }

  #warn(path: KeyPath, message: string, fix: string): void {
    this.#findings.push({ severity: 'warning', path, message, fix });
  }
}
