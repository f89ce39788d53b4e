import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Mask } from '../../src/secrets/mask/mask.js';
import { runs } from './runs.js';

const MARK = '[redacted]';
/** Every secret holds some of these, and no text around one does. */
const OWN = fc.constantFrom('Q', 'Z', 'X', 'J', 'é', '密', '🔑');
/** Whatever an encoder treats specially, and text that already looks escaped. */
const AWKWARD = fc.constantFrom(...' "\'\\/%+&=?~*!<\tnu0'.split(''), '%41', '%25', '\\n', '\\u0041');

const line = fc
  .tuple(OWN, fc.array(fc.oneof(OWN, AWKWARD), { minLength: 6, maxLength: 14 }), OWN)
  .map((parts) => parts.flat().join(''));
const secrets = fc.oneof(
  line,
  fc.tuple(line, fc.constantFrom('\n', '\r\n'), line).map((parts) => parts.join('')),
);
const filler = fc
  .array(fc.oneof(AWKWARD, fc.constantFrom('a', 'ü', '😀', '\n')), { maxLength: 5 })
  .map((parts) => parts.join(''));

const hex = (code, digits) => code.toString(16).padStart(digits, '0');
const inJson = (text) => JSON.stringify(text).slice(1, -1);
const asUnits = (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`;
/** Each escapes a character at a time, so the form of a secret is a part of the form of its text. */
const ESCAPERS = {
  url: encodeURIComponent,
  'url, sparing': encodeURI,
  'url, every byte': (text) => Array.from(Buffer.from(text), (byte) => `%${hex(byte, 2)}`).join(''),
  form: (text) => new URLSearchParams({ a: text }).toString().slice(2),
  json: inJson,
  'json, ascii': (text) =>
    inJson(text)
      .replace(/[^ -~]/g, asUnits)
      .replaceAll('/', '\\/'),
  'json, every unit': (text) => text.replace(/[^]/g, asUnits),
};
const layers = fc.array(fc.constantFrom(...Object.keys(ESCAPERS)), { maxLength: 2 });
const escaped = (text, names) => names.reduce((inner, name) => ESCAPERS[name](inner), text);

/** Asserts that one mark stands for all of `form`. It may take some of the neighbours with it. */
function expectHidden(mask, [before, form, after]) {
  const parts = mask.text(before + form + after).split(MARK);
  expect(parts.length).toBeGreaterThan(1);
  expect(before.startsWith(parts[0]) && after.endsWith(parts.at(-1)), parts.join(MARK)).toBe(true);
  expect(parts.slice(1, -1).join('')).toBe('');
}

test('a secret, or a line of it, is hidden under any two layers of escaping', () => {
  fc.assert(
    fc.property(
      secrets,
      secrets,
      filler,
      filler,
      layers,
      fc.boolean(),
      (secret, other, before, after, names, whole) => {
        const shown = whole ? secret : secret.split(/\r?\n/).at(-1);
        expectHidden(
          new Mask([other, secret]),
          [before, shown, after].map((text) => escaped(text, names)),
        );
      },
    ),
    runs(600),
  );
});

test('so is its base64, wherever it lies in the encoded data', () => {
  const alphabets = fc.constantFrom('base64', 'base64url');
  fc.assert(
    fc.property(secrets, filler, filler, alphabets, layers, (secret, before, after, alphabet, names) => {
      const text = Buffer.from(before + secret + after).toString(alphabet);
      // The characters that hold bits of the secret alone.
      const start = Math.ceil((Buffer.byteLength(before) * 4) / 3);
      const end = Math.floor((Buffer.byteLength(before + secret) * 4) / 3);
      const parts = [text.slice(0, start), text.slice(start, end), text.slice(end)];
      expectHidden(
        new Mask([secret]),
        parts.map((part) => escaped(part, names)),
      );
    }),
    runs(300),
  );
});

test('in keys and values at any depth, and nothing else in the value changes', () => {
  const paths = fc.array(fc.tuple(fc.constantFrom('item', 'field', '__proto__'), fc.jsonValue({ maxDepth: 1 })), {
    maxLength: 12,
  });
  const bury = (text, asKey, path) =>
    path.reduce(
      (inner, [step, beside]) => (step === 'item' ? [beside, inner] : { beside, [step]: inner }),
      asKey ? { [text]: 1 } : text,
    );
  fc.assert(
    fc.property(secrets, layers, fc.boolean(), paths, (secret, names, asKey, path) => {
      const value = bury(escaped(secret, names), asKey, path);
      const sent = JSON.stringify(value);
      expect(JSON.stringify(new Mask([secret]).json(value))).toBe(JSON.stringify(bury(MARK, asKey, path)));
      expect(JSON.stringify(value)).toBe(sent);
    }),
    runs(150),
  );
});

test('text without a secret is unchanged, even where it comes close', () => {
  fc.assert(
    fc.property(line, filler, filler, layers, (secret, before, after, names) => {
      const nearly = secret.replace(/.$/u, '-');
      const value = { list: [escaped(before + nearly + after, names), before + after] };
      expect(new Mask([secret]).json(value)).toBe(value);
    }),
    runs(300),
  );
});
