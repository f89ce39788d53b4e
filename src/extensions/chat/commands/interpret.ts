import { nearest } from '../../../core/nearest.js';
import { show } from '../../../schema/values.js';
import { bind, namingOf } from './bind.js';
import { type Command, type Menu, UsageFault } from './command.js';
import { helpFor, overview, type Place, usageLine } from './help.js';
import type { Interpretation } from './interpretation.js';
import { MAX_LINE_CHARS, splitWords, type Word } from './words.js';

/** How far the first words lead: to a command, or else into a group, which may be the root. */
export interface Route {
  command: Command | undefined;
  group: string;
  rest: readonly Word[];
}

/** Reads a line of chat. It never throws. */
export function interpretLine(menu: Menu, line: string, prefix: string): Interpretation {
  if (line.length > MAX_LINE_CHARS) {
    return refusal(`The line has ${line.length} characters, and the limit is ${MAX_LINE_CHARS}. Send less.`);
  }
  const place = { prefix, chat: true };
  const text = line.replace(/^[\s\u200b]*[/／]?/, '');
  const [first = ''] = /[^\s\u200b]+/.exec(text) ?? [];
  const name = commandName(first);
  const known = ['', 'help', 'status'].includes(name) || namesUnder(menu, '').includes(name);
  // Free text is not a command line, so its quotes need not pair up.
  if (!known && !/^(?:--|[—–])help$/.test(name)) return unknown(menu, first, place);
  try {
    const words = splitWords(text);
    return name === 'status' ? { kind: 'status', callId: words[1]?.text } : interpretWords(menu, words, place);
  } catch (error) {
    if (error instanceof UsageFault) return refusal(error.message);
    throw error;
  }
}

export function interpretWords(menu: Menu, words: readonly Word[], place: Place): Interpretation {
  const helpFirst = commandName(words[0]?.text ?? '') === 'help';
  const { command, group, rest } = route(menu, helpFirst ? words.slice(1) : words);
  const end = rest.findIndex(({ source }) => source === '--');
  const asksHelp = helpFirst || rest.slice(0, end === -1 ? undefined : end).some(isHelpFlag);
  if (command) return runOrExplain(command, rest, asksHelp, place);

  const [next] = rest;
  const word = commandName(next?.text ?? '');
  if (!next && !asksHelp && group !== '')
    return refusal(`${group} needs a subcommand.\n\n${overview(menu, place, group)}`);
  if (!next || isHelpFlag(next) || word === 'help' || (word === 'status' && group === '')) {
    return { kind: 'text', text: overview(menu, place, group), failed: false };
  }
  if (group === '') return helpFirst ? refusal(unknown(menu, next.text, place).text) : unknown(menu, next.text, place);
  const [near] = nearest(word, namesUnder(menu, group));
  const advice = near ? ` Did you mean ${near}?` : '';
  return refusal(`${group} has no subcommand ${show(next.text)}.${advice}\n\n${overview(menu, place, group)}`);
}

export function route(menu: Menu, words: readonly Word[]): Route {
  let group = '';
  for (const [index, { text }] of words.entries()) {
    const word = commandName(text);
    if (!namesUnder(menu, group).includes(word)) return { command: undefined, group, rest: words.slice(index) };
    const name = `${group} ${word}`.trim();
    const command = menu.commands.find((each) => each.name === name);
    if (command) return { command, group, rest: words.slice(index + 1) };
    group = name;
  }
  return { command: undefined, group, rest: [] };
}

/** The words that may follow a group's name. */
function namesUnder({ commands }: Menu, group: string): string[] {
  const lead = group === '' ? '' : `${group} `;
  const inside = commands.filter(({ name }) => name.startsWith(lead));
  return [...new Set(inside.map(({ name }) => name.slice(lead.length).split(' ')[0] as string))];
}

/** Phones capitalise a first word, and Chinese keyboards may widen it. */
export function commandName(word: string): string {
  return word.normalize('NFKC').toLowerCase().replace(/^\//, '');
}

function runOrExplain(command: Command, words: readonly Word[], asksHelp: boolean, place: Place): Interpretation {
  const { name, skill, template, fault } = command;
  if (fault)
    return { kind: 'text', text: `${name} is not available just now. ${fault}`, failed: true, unavailable: true };
  if (asksHelp) return { kind: 'text', text: helpFor(command, place), failed: false };
  try {
    return { kind: 'call', command: name, skill, input: bind(command, words), ...(template && { template }) };
  } catch (error) {
    if (error instanceof UsageFault) return refusal(`${error.message}\nUsage: ${usageLine(command, place.prefix)}`);
    throw error;
  }
}

function isHelpFlag(word: Word): boolean {
  const naming = namingOf(word);
  return naming?.dashed === true && naming.name.toLowerCase() === 'help' && naming.value === undefined;
}

function unknown(menu: Menu, word: string, { prefix }: Place): Interpretation & { kind: 'unknown' } {
  const names = [...namesUnder(menu, ''), 'help', 'status'];
  const near = nearest(commandName(word), names, 3).map((name) => prefix + name);
  const advice = near.length > 0 ? `Did you mean ${near.join(' or ')}?` : `${prefix}help lists the commands.`;
  return { kind: 'unknown', word, text: `There is no command ${show(word)}. ${advice}` };
}

function refusal(text: string): Interpretation {
  return { kind: 'text', text, failed: true };
}
