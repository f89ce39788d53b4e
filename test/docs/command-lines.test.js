import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { createProgram } from '../../src/transports/cli/program.js';
import { ROOT } from '../support/project.js';
import { commandsOf, PAGES } from './pages.js';

const INVOCATION = /(?:^|[($]|&& |\| |npx |-- )skillyard ((?:'[^']*'|"[^"]*"|[^|>&)#'"])*)/g;
const PLACEHOLDER = /^[A-Z…]/;

const CONFIGURED = [
  readFileSync(join(ROOT, 'examples/cli-config.yaml'), 'utf8'),
  ...PAGES.flatMap(({ samples }) => samples.filter(({ file }) => file === 'cli-config.yaml').map(({ text }) => text)),
].flatMap((text) => parse(text).commands.map(({ name }) => name));

const program = createProgram();

test('every command line names a real command and real options', () => {
  const lines = PAGES.flatMap((page) => linesOf(page).map((line) => ({ page: page.path, line })));
  expect(lines.length).toBeGreaterThan(200);
  expect(lines.map((each) => ({ ...each, fault: faultOf(each.line) })).filter(({ fault }) => fault)).toEqual([]);
});

test.each([
  ['serv', 'serv'],
  ['calls setle CALL_ID', 'setle'],
  ['token create --user U [--roles R]', '--roles'],
])('"%s" is noticed', (line, word) => {
  expect(faultOf(line)).toBe(word);
});

/** What follows `skillyard`, in samples and in inline code. Inline code may also start with a command and give options. */
function linesOf({ samples, spans }) {
  const shell = samples.filter(({ language }) => language === 'sh' || language === 'console');
  const typed = [...shell.flatMap(commandsOf).map(({ line }) => line), ...spans];
  const bare = spans.filter((span) => span.includes('--') && childOf(program, span.split(' ')[0]));
  return [...typed.flatMap((line) => [...line.matchAll(INVOCATION)].map(([, rest]) => rest.trim())), ...bare];
}

/** The first word that the command line does not know. */
function faultOf(line) {
  const words = line.replace(/'[^']*'|"[^"]*"/g, 'TEXT').match(/[^\s[\]]+/g) ?? [];
  if (CONFIGURED.includes(words[0])) return undefined;
  let command = program;
  while (childOf(command, words[0])) command = childOf(command, words.shift());
  const [next = '-'] = words;
  const wantsCommand = command.commands.length > 0 && command.registeredArguments.length === 0;
  if (wantsCommand && !next.startsWith('-') && !PLACEHOLDER.test(next)) return next;
  // The options of `run` are also the fields of any skill.
  if (command.name() === 'run') return undefined;
  const known = ['--help', ...command.options.map(({ long }) => long)];
  const own = words.includes('--') ? words.slice(0, words.indexOf('--')) : words;
  return own.find((word) => word.startsWith('--') && !known.includes(word.split('=')[0]));
}

function childOf(command, name) {
  return command.commands.find((each) => each.name() === name);
}
