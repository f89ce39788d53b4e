import fc from 'fast-check';
import { placeholderFor } from '../../src/secrets/sealing/placeholder.js';

const KEY = Buffer.alloc(32, 7);
const from = (characters, lengths) => fc.string({ unit: fc.constantFrom(...characters), ...lengths });

/** Its start occurs in no other input, so that no text holds a value by chance. */
export const pair = fc
  .oneof(from('abcXYZ019-_', { minLength: 8 }), from('abnuC25+/=%\\&#;"\'<> ä密😀', { minLength: 8 }))
  .map((rest) => `K7q${rest}Z`)
  .map((value) => ({ value, placeholder: placeholderFor(KEY, 'KEY', value) }));

/** Text that looks like the start of an escape, a line break or a value. */
export const noise = from(
  [...Array.from('%\\&#;=+/ \n\r"aZ09'), '%2', '%25', '\\u00', '\\n', '&#', '&amp;', '\r\n', 'K7', 'é'],
  {},
);

const everyUnit = (text, write) =>
  text
    .split('')
    .map((each) => write(each.charCodeAt(0)))
    .join('');
const ESCAPES = {
  none: (text) => text,
  json: (text) => JSON.stringify(text).slice(1, -1),
  php: (text) => ESCAPES.json(text).replaceAll('/', '\\/'),
  python: (text) => ESCAPES.json(text).replace(/[^ -~]/g, ESCAPES.unicode),
  unicode: (text) => everyUnit(text, (code) => `\\u${code.toString(16).padStart(4, '0')}`),
  url: encodeURIComponent,
  form: (text) => new URLSearchParams({ a: text }).toString().slice(2),
  percent: (text) => Buffer.from(text).toString('hex').replace(/../g, '%$&'),
  html: (text) => text.replace(/[&<>"'+/]/g, (each) => `&#${each.charCodeAt(0)};`),
  references: (text) => text.replace(/[^]/gu, (each) => `&#x${each.codePointAt(0).toString(16)};`),
};
const escape = fc.constantFrom(...Object.keys(ESCAPES));

/** A way in which a server may repeat a value: in up to two layers of escapes, or encoded, in lines and escaped once. */
export const spelling = fc.oneof(
  fc.record({ escapes: fc.array(escape, { maxLength: 2 }) }),
  fc.record({
    encoding: fc.constantFrom('base64', 'base64url', 'hex'),
    offset: fc.nat(80),
    width: fc.constantFrom(20, 64, 76, 1000),
    lineBreak: fc.constantFrom('\n', '\r\n', '\n  '),
    escapes: fc.array(fc.constantFrom('json', 'php', 'html'), { maxLength: 1 }),
  }),
);

export function spell(value, { encoding, offset, width, lineBreak, escapes }) {
  const encoded = encoding && Buffer.from(`${'.'.repeat(offset)}${value}...`).toString(encoding);
  const text = encoded ? encoded.match(new RegExp(`.{1,${width}}`, 'g')).join(lineBreak) : value;
  return escapes.reduce((inner, name) => ESCAPES[name](inner), text);
}

/** Whether a sandbox could read the value in `bytes`: as it is, as it was spelt, or with one guess at the character on each edge. */
export function reveals(bytes, value, how) {
  const text = bytes.toString();
  if (text.includes(value) || text.includes(spell(value, how))) return true;
  if (!how.encoding) return false;
  const bare = text.replace(/\\[rn]|\s|\\/g, '').replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
  const perByte = how.encoding === 'hex' ? 2 : 4 / 3;
  const own = spell(value, { ...how, width: 1000, escapes: [] });
  return bare.includes(
    own.slice(Math.ceil(how.offset * perByte) + 1, (how.offset + Buffer.byteLength(value)) * perByte - 1),
  );
}
