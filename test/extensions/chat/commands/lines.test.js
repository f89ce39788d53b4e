import fc from 'fast-check';
import { expect, test } from 'vitest';
import { interpretLine, interpretWords } from '../../../../src/extensions/chat/commands/interpret.js';
import { MAX_LINE_CHARS, shellWords } from '../../../../src/extensions/chat/commands/words.js';
import { runs } from '../../../properties/runs.js';
import { CONFIG, load } from './support.js';

const { menu, problems } = load(CONFIG);
const read = (line) => interpretLine(menu, line, '/');
const OSLO = { city: 'Oslo', unit: 'celsius' };
const NEW_YORK = { city: 'New York', unit: 'celsius' };
const bug = (summary, more) => ({ project: 'OPS', summary, ...more });

test('the sample file has no problem', () => expect(problems).toEqual([]));

test.each([
  ['/rate USD CNY', { from: 'USD', to: 'CNY' }],
  ['／Ｒate\u3000USD\u00a0CNY\u200b ', { from: 'USD', to: 'CNY' }],
  ['rate to:CNY USD amount：２５.5', { from: 'USD', to: 'CNY', amount: 25.5 }],
  ['rate USD CNY --amount -5', { from: 'USD', to: 'CNY', amount: -5 }],
  ['rate USD CNY --amount 1,000', { from: 'USD', to: 'CNY', amount: '1,000' }],
  ['rate USD CNY --amount 9007199254740993', { from: 'USD', to: 'CNY', amount: '9007199254740993' }],
  ['rate 10:30 mailto:a@example.com', { from: '10:30', to: 'mailto:a@example.com' }],
  ['rate "to:x" 007', { from: 'to:x', to: '007' }],
  ['rate -- --help to:x', { from: '--help', to: 'to:x' }],
  ["rate O'Hare l’eau", { from: "O'Hare", to: 'l’eau' }],
  [String.raw`rate '90s C:\temp\ `, { from: "'90s", to: 'C:\\temp\\' }],
  ['weather —city Oslo', OSLO],
  ['weather City: Oslo', OSLO],
  ['weather －－city＝Oslo --unit CELSIUS', OSLO],
  ['weather --city=“New York”', NEW_YORK],
  ['weather city：「New York」', NEW_YORK],
  ['weather --city ”New York"', NEW_YORK],
  ['weather city:‘St John’s Wood’', { ...OSLO, city: 'St John’s Wood' }],
  ['weather --city https://example.com/?a=b', { ...OSLO, city: 'https://example.com/?a=b' }],
  ['weather city:"//host/share"', { ...OSLO, city: '//host/share' }],
  ['weather --verbose city:Oslo', { ...OSLO, verbose: true }],
  ['weather --verbose false city:Oslo', { ...OSLO, verbose: false }],
  ['weather --no-verbose city:Oslo', { ...OSLO, verbose: false }],
  ['weather verbose:No city:Oslo --zip-code 0150', { ...OSLO, verbose: false, zip_code: '0150' }],
  ['weather city:Oslo days:1', { ...OSLO, days: [1] }],
  ['weather city:Oslo days:1 --days 2', { ...OSLO, days: [1, 2] }],
  ['weather city:Oslo days:[1,2] filter:{“a”:1}', { ...OSLO, days: [1, 2], filter: { a: 1 } }],
  ['jira create project:A summary:"a b"', { project: 'A', summary: 'a b' }],
  ['jira bug It says "no",  then — dies -- twice\nat 10:30', bug('It says "no",  then — dies -- twice\nat 10:30')],
  ['jira bug "Login fails" owner:kim --urgent', bug('Login fails', { owner: 'kim', urgent: true })],
  ['jira bug Ask the owner: nobody knows', bug('Ask the owner: nobody knows')],
  ['jira mine A title:B', { project: 'A', summary: 'B' }],
  ['any --a 1 b:2 --__proto__ x', JSON.parse('{"a":"1","b":"2","__proto__":"x"}')],
  ['count 12', { n: 12 }],
])('%j', (line, input) => {
  expect(read(line)).toMatchObject({ kind: 'call' });
  expect(read(line).input).toEqual(input);
});

test.each([
  ['rate', '<from> and <to> are missing.\nUsage: /rate <from> <to> [--amount <number>]'],
  ['rate a b c', '"c" belongs to no argument'],
  ['rate a b amont:3', 'Did you mean --amount?'],
  ['rate "a b', 'never closed'],
  ['weather --ctiy Oslo', 'Did you mean --city?'],
  ['weather --city --verbose', '--city needs a value'],
  ['weather city:a city:b', 'takes one value'],
  ['weather city:a https://example.com', 'belongs to no argument'],
  ['weather city:a unit:kelvin', 'one of "celsius", "fahrenheit", not "kelvin"'],
  ['weather city:a --UNIT celcius', 'Did you mean celsius?'],
  ['jira', 'needs a subcommand'],
  ['jira craete', 'Did you mean create?'],
  ['jira bug x --project HR', 'no option "--project"'],
  ['jira bug --urgent no way in', 'may be the value of --urgent'],
  ['jira mine A B --urgent', 'no option "--urgent"'],
  ['count 1.5', 'takes a whole number'],
  ['help rat', 'Did you mean /rate?'],
])('%j is refused', (line, message) => {
  expect(read(line)).toEqual({ kind: 'text', failed: true, text: expect.stringContaining(message) });
});

test('free text is unknown whatever its quotes, and status is left to chat', () => {
  expect(read('what is a 5" "nail')).toMatchObject({ kind: 'unknown', word: 'what' });
  expect(read('/wether').text).toContain('Did you mean /weather?');
  expect(read('/Status abc')).toEqual({ kind: 'status', callId: 'abc' });
});

test('help is made from the file and the schemas', () => {
  for (const line of ['', '/', 'help', '—help']) expect(read(line)).toEqual(read('/Help'));
  expect(read('help').text).toContain('/rate <from> <to> [--amount <number>] - Does it.\n');
  expect(read('help rate').text).toContain('<from> - What you have');
  expect(read('help count').text).toContain('[n] - (integer)');
  expect(read('weather --help')).toEqual(read('help /weather'));
  expect(read('help weather').text).toContain('--unit <value> - (one of: celsius, fahrenheit; default: celsius)');
  expect(read('jira help')).toEqual(read('help jira'));
  expect(read('help jira').text).not.toContain('/rate');
  expect(interpretLine(menu, 'help', '/skillyard ').text).toContain('/skillyard jira bug <summary...>');
});

test('the longest lines are read, and longer ones refused', () => {
  for (const piece of ["'a ", '"a"b ', 'a:', '- ', 'x ']) {
    expect(read(`jira bug ${piece.repeat((MAX_LINE_CHARS - 10) / piece.length)}`).kind).toBe('call');
  }
  expect(read('x'.repeat(MAX_LINE_CHARS + 1)).text).toContain('the limit is');
});

test('JSON too deep to be stored stays text, for the call path to refuse', () => {
  const filter = `{"a":${'['.repeat(19_000)}${']'.repeat(19_000)}}`;
  expect(JSON.parse(JSON.stringify(read(`weather city:a filter:${filter}`))).input.filter).toBe(filter);
});

const PIECES = [
  ...' \u3000\n"“”\'’「」:：=—-/\\{}[]0é\ud83d'.split(''),
  '--',
  'city',
  'days',
  'help',
  'no-',
  'urgent',
  '__proto__',
];
const awkward = fc.string({ unit: fc.oneof(fc.constantFrom(...PIECES), fc.string({ unit: 'binary', maxLength: 2 })) });
const quote = (value) => `“${value.replace(/["“”„‟＂]/g, '$&$&')}”`;

test('no line throws, and every answer is plain JSON', () => {
  const names = fc.constantFrom('', 'help ', 'jira ', ...menu.commands.map(({ name }) => `${name} `));
  fc.assert(
    fc.property(names, fc.array(awkward), (name, words) => {
      const answer = read(name + words.join(' '));
      expect(JSON.parse(JSON.stringify(answer))).toEqual(answer);
    }),
    runs(500),
  );
});

test('any text survives quoting', () => {
  fc.assert(
    fc.property(awkward, awkward, (from, to) => {
      expect(read(`rate ${quote(from)} ${quote(to)}`).input).toEqual({ from, to });
    }),
    runs(500),
  );
});

test('the three spellings agree, in chat and at a terminal', () => {
  fc.assert(
    fc.property(awkward, (city) => {
      for (const label of ['--city=', '--city ', 'city:']) {
        expect(read(`weather ${label}${quote(city)}`).input).toEqual({ city, unit: 'celsius' });
      }
      const typed = interpretWords(menu, shellWords(['weather', `--city=${city}`]), { prefix: '', chat: false });
      expect(typed.input).toEqual({ city, unit: 'celsius' });
    }),
    runs(500),
  );
});
