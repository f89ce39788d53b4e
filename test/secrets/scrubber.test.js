import { expect, test } from 'vitest';
import { Filler } from '../../src/secrets/sealing/filler.js';
import { placeholderFor } from '../../src/secrets/sealing/placeholder.js';
import { rewriting } from '../../src/secrets/sealing/rewriter.js';
import { Scrubber } from '../../src/secrets/sealing/scrubber.js';

const KEY = Buffer.alloc(32, 7);
const pairOf = (value) => ({ value, placeholder: placeholderFor(KEY, 'KEY', value) });
const VALUES = ['xoxb-1234567890-AbCdEfGhIjKl', 'p/a+s s"w&o\\r=d%41<~?>', 'pässwörd-密码-0123', '8charKey'];

const inBase64 = (before, after, encoding) => (text) => Buffer.from(before + text + after).toString(encoding);
const SPELLINGS = [
  (text) => text,
  (text) => `${text}${text} ${text}`,
  (text) => JSON.stringify(text),
  (text) => JSON.stringify(text).replaceAll('/', '\\/'),
  (text) => encodeURIComponent(text),
  (text) => JSON.stringify(JSON.stringify(text)),
  (text) => new URLSearchParams({ key: text }).toString(),
  (text) => Buffer.from(text).toString('hex'),
  ...['', 'u:', 'usr:'].flatMap((before) => [inBase64(before, '', 'base64'), inBase64(before, '"}', 'base64url')]),
];

function through(rewriter, chunks) {
  const stream = rewriting(rewriter);
  return chunks
    .map((chunk, at) => {
      stream[at === chunks.length - 1 ? 'end' : 'write'](chunk);
      return stream;
    })[0]
    .toArray()
    .then((parts) => Buffer.concat(parts).toString());
}

function splits(text) {
  const bytes = Buffer.from(text);
  const inTwo = Array.from(bytes, (_, at) => [bytes.subarray(0, at), bytes.subarray(at)]);
  return [...inTwo, Array.from(bytes, (byte) => Buffer.of(byte))];
}

test.each(VALUES)('an echo of %s becomes the placeholder, wherever it is cut', async (value) => {
  const pair = pairOf(value);
  const scrubber = new Scrubber([pairOf('another-secret-value'), pair]);
  for (const [index, spell] of SPELLINGS.entries()) {
    const [echo, wanted] = [value, pair.placeholder].map((text) => `(${spell(text)})`);
    expect(await through(scrubber, [Buffer.from(echo)])).toBe(wanted);
    // A Base64 character that went out before the value began cannot be mended.
    const from = index > 7 ? 7 : 0;
    for (const chunks of splits(echo)) expect((await through(scrubber, chunks)).slice(from)).toBe(wanted.slice(from));
  }
});

const wrap = (text, width, lineBreak) => text.match(new RegExp(`.{1,${width}}`, 'g')).join(lineBreak);

test.each(VALUES)(
  'an echo of %s that is broken into lines becomes the placeholder, in the same lines',
  async (value) => {
    const pair = pairOf(value);
    const scrubber = new Scrubber([pair]);
    for (const [width, lineBreak, encoding] of [
      [76, '\r\n', 'base64'],
      [64, '\n', 'base64'],
      [64, '\\n', 'base64'],
      [64, '\\\\r\\\\n', 'base64'],
      [64, '&#13;\n', 'base64'],
      [64, '%0D%0A', 'base64'],
      [20, '\n    ', 'base64url'],
      [60, '\n', 'hex'],
    ])
      for (let before = 15; before < 60; before++) {
        const [echo, wanted] = [value, pair.placeholder].map((text) =>
          wrap(inBase64('.'.repeat(before), '.....', encoding)(text), width, lineBreak),
        );
        expect(scrubber.rewrite(echo)).toBe(wanted);
        for (const chunks of before % 9 === 2 ? splits(echo) : splits(echo).slice(-1)) {
          const got = await through(scrubber, chunks);
          // A Base64 character that went out before the value began cannot be mended.
          const wrong = [...wanted].flatMap((character, at) => (got[at] === character ? [] : [at]));
          expect(got).toHaveLength(wanted.length);
          expect(wrong.length, `${echo} as ${got}`).toBeLessThan(2);
        }
      }
  },
);

test('Base64 in lines is found where its own characters are escaped too', async () => {
  const pair = pairOf(VALUES[1]);
  const lines = wrap(btoa(`${'.'.repeat(40)}${pair.value}..`), 64, '\n');
  expect(lines).toMatch(/[+/]/);
  for (const chunks of splits(encodeURIComponent(lines)))
    expect(atob(decodeURIComponent(await through(new Scrubber([pair]), chunks)))).toContain(pair.placeholder.slice(1));
});

test('a line that only ends as a spelling starts is not held back', () => {
  const scrubber = new Scrubber([pairOf(VALUES[0])]);
  const start = btoa(VALUES[0])[0];
  for (const line of [`a log lin${start}\n`, `data: ${'A'.repeat(64)}${start}\n\n`])
    expect(scrubber.settled(line)).toBe(line.length);
});

test('a value in which every character is escaped is found', async () => {
  const pair = pairOf(VALUES[0]);
  const escaped = (mark) => pair.value.replace(/./g, (each) => mark + each.charCodeAt(0).toString(16));
  for (const chunks of ['%', '\\u00', '%25', '\\\\u00'].flatMap((mark) => splits(`(${escaped(mark)})`)))
    expect(await through(new Scrubber([pair]), chunks)).toBe(`(${pair.placeholder})`);
});

test.each(VALUES)('an echo of %s in a web page becomes the placeholder, wherever it is cut', async (value) => {
  const pair = pairOf(value);
  const scrubber = new Scrubber([pair]);
  const pages = [
    value.replace(/\W/g, (each) => `&#${each.charCodeAt(0)};`),
    value.replace(/./g, (each) => `&#x${each.charCodeAt(0).toString(16).toUpperCase()};`),
    value.replace(/[&/+]/g, (each) => ({ '&': '&amp;', '/': '&sol;', '+': '&#43;' })[each]),
  ];
  for (const chunks of pages.flatMap((page) => splits(`(${page})`)))
    expect(await through(scrubber, chunks)).toBe(`(${pair.placeholder})`);
});

test('an echo in UTF-16 becomes the placeholder, in both byte orders', async () => {
  const pair = pairOf(VALUES[0]);
  const little = (text) => Buffer.from(`(${text})`, 'utf16le');
  for (const spell of [little, (text) => little(text).swap16()])
    for (const chunks of splits(spell(pair.value)))
      expect(await through(new Scrubber([pair]), chunks)).toBe(spell(pair.placeholder).toString());
});

test('a long run of values, or one that overlaps itself, gives none away', async () => {
  const cut = (text, size) => text.match(new RegExp(`.{1,${size}}`, 'gs')).map((part) => Buffer.from(part));
  const [pair, periodic] = [pairOf(VALUES[0]), pairOf('abababab')];
  for (const size of [7, 28, 4099, 16_384]) {
    expect(await through(new Scrubber([pair]), cut(pair.value.repeat(700), size))).toBe(pair.placeholder.repeat(700));
    expect(await through(new Scrubber([periodic]), cut('ab'.repeat(5000), size))).not.toContain(periodic.value);
  }
});

test('a finished line is never held back, and other bytes pass unchanged', () => {
  const scrubber = new Scrubber(VALUES.map(pairOf));
  for (const line of ['data: {"a":"100%\\n"}\n\n', `${VALUES[0]}\n`]) expect(scrubber.settled(line)).toBe(line.length);
  const bytes = Buffer.from(Array.from({ length: 1024 }, (_, at) => at)).toString('latin1');
  expect(scrubber.rewrite(bytes)).toBe(bytes);
});

test.each(VALUES)('%s is written as each part of a request needs', async (value) => {
  const pair = pairOf(value);
  const filler = new Filler([pair]);
  expect(new URL(filler.target(`/?key=${pair.placeholder}`), 'http://a').searchParams.get('key')).toBe(value);
  expect(filler.header(`Basic ${btoa(`u:${pair.placeholder}`)}`)).toBe(`Basic ${inBase64('u:', '', 'base64')(value)}`);
  for (const chunks of splits(JSON.stringify([pair.placeholder, pair.placeholder])))
    expect(JSON.parse(await through(filler.body('application/json; charset=utf-8'), chunks))).toEqual([value, value]);
});

test('a placeholder keeps the length and the kind of a key, and nothing of a password', () => {
  for (const prefix of ['xoxb-', 'sk_live_', 'sk-ant-', 'ghp_', 'github_pat_'])
    expect(pairOf(prefix + 'Z9'.repeat(12)).placeholder).toMatch(new RegExp(`^${prefix}sealed[A-Za-z\\d]{18}$`));
  expect(pairOf('correct-horse-battery-staple').placeholder).toMatch(/^sealed[A-Za-z\d]{22}$/);
});
