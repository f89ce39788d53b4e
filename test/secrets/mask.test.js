import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { DEFAULT_SETTINGS } from '../../src/config/settings.js';
import { SharedProcessLost } from '../../src/core/call.js';
import { compileOutput } from '../../src/schema/output.js';
import { Finder } from '../../src/secrets/mask/finder.js';
import { Mask } from '../../src/secrets/mask/mask.js';
import { seededRandom } from '../support/random.js';

const SECRET = 'sk-Zq7/Xw+9 "Kv"&Jé';
const MARK = '[redacted]';

const escaped = (text) => JSON.stringify(text).slice(1, -1);
const ESCAPERS = {
  plain: (text) => text,
  component: encodeURIComponent,
  uri: encodeURI,
  lowerHex: (text) => encodeURIComponent(text).replace(/%../g, (escape) => escape.toLowerCase()),
  form: (text) => new URLSearchParams({ a: text }).toString().slice(2),
  json: escaped,
  asciiJson: (text) =>
    escaped(text)
      .replaceAll('/', '\\/')
      .replace(/[^ -~]|&/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`),
  jsonTwice: (text) => escaped(escaped(text)),
  urlTwice: (text) => encodeURIComponent(encodeURIComponent(text)),
  jsonInUrl: (text) => encodeURIComponent(escaped(text)),
};

function drawer(seed) {
  const random = seededRandom(seed);
  return (characters, min, max) =>
    Array.from(
      { length: min + Math.floor(random() * (max - min + 1)) },
      () => characters[Math.floor(random() * characters.length)],
    ).join('');
}

test('every form of a secret is masked, and the text around it stays', () => {
  const draw = drawer('forms');
  const characters = Array.from('abcXYZ019-_+/=&?%\\"\' ~>é密🔑');
  for (let round = 0; round < 200; round++) {
    const secret = `k${draw(characters, 6, 40)}Z`;
    const mask = new Mask([secret, 'another-secret']);
    const [before, after] = [`${draw(characters, 0, 9)}(`, `)${draw(characters, 0, 9)}`];
    for (const [name, encode] of Object.entries(ESCAPERS)) {
      expect(mask.text(encode(before + secret + after)), `${name} ${secret}`).toBe(
        encode(before) + MARK + encode(after),
      );
    }
    for (const alphabet of ['base64', 'base64url']) {
      for (const prefix of ['', 'u:', 'us:', 'use:']) {
        const encoded = Buffer.from(prefix + secret + draw('xyz', 0, 3)).toString(alphabet);
        for (const encode of [ESCAPERS.plain, ESCAPERS.component, ESCAPERS.asciiJson]) {
          const [head, tail] = mask.text(`Basic ${encode(encoded)}`).split(MARK);
          expect(head.length, `${alphabet} ${secret}`).toBe('Basic '.length + Math.ceil((prefix.length * 4) / 3));
          expect(decodeURIComponent(tail).replace(/[\\=]/g, '').length).toBeLessThanOrEqual(5);
        }
      }
    }
  }
});

test('hex is masked, and so is the password of a URL unless it is a plain word', () => {
  const hex = Buffer.from(SECRET).toString('hex');
  expect(new Mask([SECRET]).text(`${hex} ${hex.toUpperCase()}`)).toBe(`${MARK} ${MARK}`);
  const mask = new Mask(['postgres://app:Tr0ub%40dor&3@db/shop', 'redis://:k9x2m4q7@a,b', 'postgres://me:postgres@db']);
  expect(
    mask.json({ user: 'app', password: 'Tr0ub@dor&3', raw: 'Tr0ub%40dor&3', redis: 'k9x2m4q7', kind: 'postgres' }),
  ).toEqual({ user: 'app', password: MARK, raw: MARK, redis: MARK, kind: 'postgres' });
});

test('the finder covers exactly what a plain search covers', () => {
  const draw = drawer('finder');
  for (let round = 0; round < 300; round++) {
    const words = [draw('ab', 2, 6), draw('ab', 2, 6), draw('abc', 3, 5)];
    const text = draw('abc', 0, 60);
    const [expected, found] = [text.split(''), text.split('')];
    for (const word of words) {
      for (let at = 0; at < text.length; at++) if (text.startsWith(word, at)) expected.fill('#', at, at + word.length);
    }
    for (const [start, end] of new Finder(words).find(text)) found.fill('#', start, end);
    expect(found).toEqual(expected);
  }
});

test('a text that almost matches everywhere is searched to its end', () => {
  const secret = `${'a'.repeat(8000)}b${'a'.repeat(8000)}`;
  const run = 'a'.repeat(2_000_000);
  expect(new Mask([secret]).json(`${run}${secret}.`) === `${run}${MARK}.`).toBe(true);
});

test('broken and cut-off escapes stay as they are, and do not move a mask', () => {
  const draw = drawer('escapes');
  const pieces = [
    '%',
    '%2',
    '%00',
    '%25',
    '%C3',
    '%c3%a9',
    '%F0%9F%94',
    '%F0%9F%94%91',
    '%F4%BF%BF%BF',
    '\\',
    '\\u',
    '\\u0000',
    '\\ud83d',
    '\\n',
    '\ud83d',
    'é',
  ];
  const mask = new Mask([SECRET]);
  for (let round = 0; round < 300; round++) {
    const [before, after] = [`${draw(pieces, 0, 12)}(`, `)${draw(pieces, 0, 12)}`];
    for (const encode of Object.values(ESCAPERS)) {
      expect(mask.text(before + encode(SECRET) + after)).toBe(before + MARK + after);
    }
  }
});

test('keys, values and numbers are masked, and a clean value is not copied', () => {
  const mask = new Mask([SECRET, '4111111111111111']);
  const value = JSON.parse(
    JSON.stringify({ [SECRET]: [{ card: 4111111111111111 }], [btoa('4111111111111111')]: 1, proto: SECRET }).replace(
      'proto',
      '__proto__',
    ),
  );
  expect(JSON.stringify(mask.json(value))).toBe(`{"${MARK}":[{"card":"${MARK}"}],"${MARK} 2":1,"__proto__":"${MARK}"}`);
  const clean = { list: [1, null, true, 'sk-Zq7/Xw+9', '100%25 \\n'] };
  expect(mask.json(clean)).toBe(clean);
});

test('each line of a secret is masked', () => {
  const key = 'first-line-of-key\nsecond-line-of-key\n';
  const mask = new Mask([key]);
  expect(mask.text('second-line-of-key')).toBe(MARK);
  expect(mask.text(inspect({ key }))).not.toContain('line');
});

test('an error keeps its class, code and flags', () => {
  const options = { retryable: false, noEffect: true, details: { url: SECRET }, cause: new Error(SECRET) };
  const error = new Mask([SECRET]).error(new SharedProcessLost('PROCESS_CRASHED', `Lost ${SECRET}.`, options));
  expect(error).toBeInstanceOf(SharedProcessLost);
  expect(error).toMatchObject({ code: 'PROCESS_CRASHED', retryable: false, noEffect: true, details: { url: MARK } });
  expect(inspect(error)).not.toContain('Zq7');
});

test('no stump of a secret survives where output validation shortens what it quotes', () => {
  const check = compileOutput({
    type: 'object',
    properties: { n: { type: 'number' } },
    additionalProperties: { anyOf: [{ type: 'number' }, { $ref: '#' }] },
  });
  for (const secret of ['QZ'.repeat(8), 'QZ'.repeat(50), 'QZ"\\QZ"\\QZ']) {
    const mask = new Mask([secret]);
    for (let padding = 0; padding < 70; padding++) {
      const text = '-'.repeat(padding) + secret;
      const deep = { [text]: { [text]: { [text]: { [text]: { [text]: true } } } } };
      for (const output of [{ n: text }, { [text]: true }, deep]) {
        let error;
        try {
          check(output, DEFAULT_SETTINGS.limits);
        } catch (thrown) {
          error = mask.error(thrown);
        }
        expect(error.code).toBe('INVALID_OUTPUT');
        expect(error.message).toContain('must be a number');
        expect(error.message + JSON.stringify(error.details)).not.toMatch(/[QZ]/);
      }
    }
  }
});

test.each(['base64', 'hex'])('%s that is broken into lines is masked, wherever the breaks fall', (encoding) => {
  const mask = new Mask([SECRET]);
  for (const lineBreak of ['\n', '\r\n', '\n    ', '\\n']) {
    for (let before = 20; before < 80; before++) {
      const whole = Buffer.from(`${'a'.repeat(before)}${SECRET}${'z'.repeat(60)}`).toString(encoding);
      const masked = mask.text(whole.replace(/.{64}/g, (line) => line + lineBreak));
      expect(masked.replaceAll(lineBreak, '')).toBe(mask.text(whole));
      expect(masked).toContain(MARK);
    }
  }
});
