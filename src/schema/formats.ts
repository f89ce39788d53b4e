import { createRequire } from 'node:module';
import type { Json } from '../core/json.js';

const require = createRequire(import.meta.url);

type TextTest = (text: string) => boolean;
type LibraryFormat = RegExp | TextTest | { validate: TextTest };

/** The library's expressions backtrack, so none of them sees more text than this. */
const LONGEST = 2048;
const NOT_IN_URI = /[^\w\-.~:/?#[\]@!$&'()*+,;=%]|%(?![\da-f]{2})/i;

const EXAMPLES = new Map([
  ['date', '2025-01-31'],
  ['time', '09:30:00Z'],
  ['date-time', '2025-01-31T09:30:00Z'],
  ['duration', 'P1DT2H'],
  ['uri', 'https://example.com/a'],
  ['url', 'https://example.com/a'],
]);

const FROM_LIBRARY = new Set(
  'date time date-time duration email hostname ipv4 ipv6 uuid regex uri-template json-pointer relative-json-pointer'.split(
    ' ',
  ),
);

/** Undefined for a format that is an annotation and is not validated. */
export function formatTest(format: string): ((value: Json) => boolean) | undefined {
  if (format === 'int32') return (value) => typeof value !== 'number' || (value | 0) === value;
  const test = textTest(format);
  return test && ((value) => typeof value !== 'string' || test(value));
}

export function describeFormat(format: string): string {
  return `the format ${format}${EXAMPLES.has(format) ? `, such as ${EXAMPLES.get(format)}` : ''}`;
}

function textTest(format: string): TextTest | undefined {
  // The library's `url` takes exponential time and refuses private addresses; its `byte` overflows the stack.
  if (format === 'url') return (text) => /^[a-z][a-z\d+.-]*:\/\//i.test(text) && URL.parse(text) !== null;
  if (format === 'byte') return (text) => text.length % 4 === 0 && !/[^A-Za-z\d+/]/.test(text.replace(/==?$/, ''));
  if (format === 'uri' || format === 'uri-reference') {
    const test = libraryTest(format);
    // A data: URI may be megabytes long. Its start shows the structure; the rest need only be the right characters.
    return (text) =>
      test(text.length > LONGEST ? text.slice(0, LONGEST).replace(/%.?$/, '') : text) && !NOT_IN_URI.test(text);
  }
  if (!FROM_LIBRARY.has(format)) return undefined;
  const test = libraryTest(format);
  return (text) => text.length <= LONGEST && test(text);
}

function libraryTest(name: string): TextTest {
  const { fullFormats } = require('ajv-formats/dist/formats.js') as { fullFormats: Record<string, LibraryFormat> };
  const format = fullFormats[name] as LibraryFormat;
  if (format instanceof RegExp) return (text) => format.test(text);
  return typeof format === 'function' ? format : format.validate;
}
