import type { IncomingMessage } from 'node:http';
import { unescape } from 'node:querystring';
import { pipeline, type Readable, type Transform } from 'node:stream';
import { MIMEType } from 'node:util';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import type { Settings } from '../../config/settings.js';
import { SkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { Files } from '../../files/files.js';
import { outputTooLarge } from '../../sandbox/process/failures.js';
import { maxValuesIn, scanJson, tooManyValues } from '../../schema/parse-json.js';
import { clip } from '../../schema/values.js';
import type { Attempt } from './attempt.js';
import { readWithinBudget } from './read-large.js';
import { parseExactJson } from './template/exact-json.js';
import { formOf } from './template/media-type.js';
import type { HttpTemplate } from './template/template.js';

const EXCERPT_CHARS = 1000;
/** Far more than is shown, so that a secret is masked whole before the text is cut. */
const EXCERPT_BYTES = 128 * 1024;
const DECODERS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

/** The body of a reply that succeeded. */
export async function readReply(
  reply: IncomingMessage,
  http: HttpTemplate,
  attempt: Attempt,
  { files, settings }: { files: Files; settings: () => Settings },
): Promise<Json> {
  const { location, 'content-length': length } = reply.headers;
  const empty: Json = location === undefined ? {} : { location };
  if (http.method === 'HEAD' || reply.statusCode === 204 || (length === '0' && http.reply !== 'file')) {
    await reply.toArray();
    return empty;
  }
  const type = typeOf(reply);
  const form = http.reply === 'auto' ? type && formOf(type.essence) : http.reply;
  if (form === 'file') {
    const labels = { name: nameOf(reply), type: type?.essence };
    return { ...(await files.store(attempt.call.caller, labels, decompress(reply, attempt))) };
  }
  const limit = settings().limits.output_bytes;
  const bytes = await readWithinBudget(limit, decompress(reply, attempt), attempt);
  if (bytes.length > limit) throw outputTooLarge(attempt.skill, limit);
  let text: string;
  try {
    text = new TextDecoder(type?.params.get('charset') ?? 'utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw unreadable(attempt, 'is not text in the charset that it names, or in UTF-8. "reply: file" takes it as it is');
  }
  if (form === 'text') return text || empty;
  const maxValues = maxValuesIn(limit);
  const scanned = text.length > maxValues && /^\s*[[{]/.test(text) ? scanJson(text, maxValues) : { text, values: 0 };
  if (scanned.values > maxValues) throw tooManyValues('output', maxValues);
  try {
    return text.trim() === '' ? empty : parseExactJson(scanned.text);
  } catch {
    if (form === undefined) return text;
    throw unreadable(attempt, 'is not valid JSON. "reply: text" takes it as it is');
  }
}

/** The start of a failure's text, on one line. It is empty where there is none to be had. */
export async function readExcerpt(reply: IncomingMessage, attempt: Attempt): Promise<string> {
  const bytes = await readWithinBudget(EXCERPT_BYTES, decompress(reply, attempt), attempt).catch(() => Buffer.alloc(0));
  if (formOf(typeOf(reply)?.essence ?? 'text/plain') === 'file') return '';
  const text = bytes.toString();
  return clip((attempt.call.attempt.secrets?.mask(text) ?? text).replace(/[\s\p{Cc}]+/gu, ' ').trim(), EXCERPT_CHARS);
}

async function* decompress(reply: IncomingMessage, attempt: Attempt): AsyncGenerator<Buffer> {
  const encoding = reply.headers['content-encoding']?.toLowerCase() || 'identity';
  const decoder = DECODERS.get(encoding)?.();
  if (!decoder && encoding !== 'identity') {
    reply.destroy();
    throw unreadable(attempt, 'is compressed in a way that was not asked for');
  }
  const source: Readable = decoder ? pipeline(reply, decoder, () => {}) : reply;
  for await (const chunk of source) {
    if (attempt.failure) throw attempt.failure;
    attempt.touch();
    yield chunk as Buffer;
  }
  // A reply with no stated length ends when its connection closes, so it looks complete even if we closed it.
  if (attempt.failure) throw attempt.failure;
}

function typeOf({ headers }: IncomingMessage): MIMEType | undefined {
  try {
    return new MIMEType(headers['content-type'] ?? '');
  } catch {
    return undefined;
  }
}

function nameOf({ headers }: IncomingMessage): string {
  const disposition = headers['content-disposition'] ?? '';
  const encoded = /filename\*=utf-8'[^']*'([^;\s]+)/i.exec(disposition)?.[1];
  const [, quoted, bare] = /filename=(?:"([^"]*)"|([^;\s]+))/i.exec(disposition) ?? [];
  return (encoded ? unescape(encoded) : (quoted ?? bare ?? 'reply')).slice(-255);
}

function unreadable({ host }: Attempt, reason: string): SkillError {
  return new SkillError('INVALID_OUTPUT', `The reply of ${host} ${reason}.`);
}
