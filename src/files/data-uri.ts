import { hash } from 'node:crypto';
import { unescape as percentDecode } from 'node:querystring';
import { SkillError } from '../core/errors.js';
import { extensionOf, typeOfName } from './media-types.js';

export interface InlineFile {
  name: string;
  type: string | undefined;
  bytes: Buffer;
  /** Of the bytes. */
  digest: string;
}

export const DATA_URI_FORM = 'data:TYPE;name=FILE_NAME;base64,CONTENT';
const MAX_HEADER_CHARS = 4096;
const NAME = /^(?:file)?name=/i;

export function isDataUri(text: string): boolean {
  return /^\s*data:/i.test(text);
}

/** Reads RFC 2397, with a `name` parameter. Throws `INVALID_INPUT`. */
export function parseDataUri(uri: string): InlineFile {
  const comma = uri.indexOf(',');
  if (comma === -1 || comma > MAX_HEADER_CHARS) throw malformed('has no comma before its content');
  const parts = uri
    .slice(uri.indexOf(':') + 1, comma)
    .split(';')
    .map((part) => part.trim());
  const isBase64 = (part: string): boolean => part.toLowerCase() === 'base64';
  const bytes = (parts.some(isBase64) ? decodeBase64 : decodePercents)(uri.slice(comma + 1));
  const digest = hash('sha256', bytes);
  const given = percentDecode(
    parts
      .find((part) => NAME.test(part))
      ?.replace(NAME, '')
      .replace(/^"(.*)"$/, '$1') ?? '',
  );
  const [essence, ...parameters] = parts.filter((part) => !isBase64(part) && !NAME.test(part));
  const type = essence ? [essence, ...parameters].join(';') : typeOfName(given);
  // Two files without names must not take each other's place in a folder.
  return { name: given || `file-${digest.slice(0, 8)}${extensionOf(type ?? '')}`, type, bytes, digest };
}

/** Node's decoder passes over what it cannot read, which would give a damaged file and no error. */
function decodeBase64(content: string): Buffer {
  const text = percentDecode(content).replace(/\s+/g, '');
  const digits = text.replace(/==?$/, '');
  if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1 || (digits.length < text.length && text.length % 4 !== 0))
    throw malformed('is not valid base64, or was cut off');
  return Buffer.from(digits, 'base64');
}

function decodePercents(content: string): Buffer {
  // In Latin-1 each character is one byte, so escapes that are not UTF-8 survive.
  const bytes = Buffer.from(content).toString('latin1');
  return Buffer.from(
    bytes.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16))),
    'latin1',
  );
}

function malformed(fault: string): SkillError {
  return new SkillError('INVALID_INPUT', `This data: URI ${fault}. Write ${DATA_URI_FORM}.`);
}
