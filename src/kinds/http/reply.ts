import type { IncomingMessage } from 'node:http';
import { unescape } from 'node:querystring';
import { pipeline, type Readable, type Transform } from 'node:stream';
import { MIMEType } from 'node:util';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { TextDecoder } from '@exodus/bytes/encoding.js';
import type { Settings } from '../../config/settings.js';
import { SkillError } from '../../core/errors.js';
import type { Json, JsonObject } from '../../core/json.js';
import type { Files } from '../../files/files.js';
import { outputTooLarge } from '../../sandbox/process/failures.js';
import { markOversized } from '../../schema/expressions/oversized.js';
import { maxValuesIn, scanJson, tooManyValues } from '../../schema/parse-json.js';
import { clip } from '../../schema/values.js';
import type { Attempt } from './attempt.js';
import { readWithinBudget } from './read-large.js';
import { parseExactJson } from '../../schema/exact-json.js';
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
  const labelled = type && formOf(type.essence);
  // A loose skill expects JSON under a careless label, but not in an image.
  const isMedia = http.looseOutput && labelled === 'file' && type?.essence !== 'application/octet-stream';
  const form = http.reply === 'auto' || (http.reply === 'json' && isMedia) ? labelled : http.reply;
  const asFile = async (content: Buffer | AsyncIterable<Buffer>): Promise<JsonObject> => ({
    ...(await files.store(attempt.call.caller, { name: nameOf(reply), type: type?.essence }, content)),
  });
  if (form === 'file') return asFile(decompress(reply, attempt));
  const limit = settings().limits.output_bytes;
  const source = decompress(reply, attempt);
  // With no `return`, a reader that stops at the limit leaves the rest to be read.
  const bytes = await readWithinBudget(
    limit,
    { [Symbol.asyncIterator]: () => ({ next: () => source.next() }) },
    attempt,
  );
  if (bytes.length > limit) {
    if (takesFile(http, attempt)) return markOversized(await asFile(joined(bytes, source)));
    throw outputTooLarge(attempt.skill, limit);
  }
  const text = decode(bytes, type, true);
  if (text === undefined) return asFile(bytes);
  if (form === 'text') return text || empty;
  const maxValues = maxValuesIn(limit);
  const scanned = text.length > maxValues && /^\s*[[{]/.test(text) ? scanJson(text, maxValues) : { text, values: 0 };
  if (scanned.values > maxValues) {
    if (takesFile(http, attempt)) return markOversized(await asFile(bytes));
    throw tooManyValues('output', maxValues);
  }
  try {
    if (text.trim() === '') return empty;
    const value = parseExactJson(scanned.text);
    // Plain text such as the version 1.10 is no number.
    const altered = http.looseOutput && labelled !== 'json' && typeof value === 'number' && `${value}` !== text.trim();
    return altered ? text : value;
  } catch {
    // Fields that `output` read from plain text would all be null.
    const needsJson = !http.looseOutput && (http.reply === 'json' || http.output !== undefined);
    if (form === undefined || !needsJson) return text;
    throw unreadable(attempt, 'is not valid JSON. "reply: text" takes it as it is');
  }
}

/** Whether a file can stand for the body. It cannot where the skill promises a form, or `output` reads into the body. */
function takesFile({ looseOutput, reply, output }: HttpTemplate, { skill }: Attempt): boolean {
  if (!looseOutput && (reply !== 'auto' || skill.manifest.output_schema)) return false;
  return !/\bbody\b/.test(JSON.stringify(output ?? null).replace(/"body":|"\$\{body\}"/g, ''));
}

async function* joined(start: Buffer, rest: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  yield start;
  yield* rest;
}

/** The start of a failure's text, on one line. It is empty where there is none to be had. */
export async function readExcerpt(reply: IncomingMessage, attempt: Attempt): Promise<string> {
  const bytes = await readWithinBudget(EXCERPT_BYTES, decompress(reply, attempt), attempt).catch(() => Buffer.alloc(0));
  if (formOf(typeOf(reply)?.essence ?? 'text/plain') === 'file') return '';
  const decoded = decode(bytes, typeOf(reply), false) ?? '';
  const text = attempt.tokenMask?.text(decoded) ?? decoded;
  return clip((attempt.call.attempt.secrets?.mask(text) ?? text).replace(/[\s\p{Cc}]+/gu, ' ').trim(), EXCERPT_CHARS);
}

export async function* decompress(reply: IncomingMessage, attempt: Attempt): AsyncGenerator<Buffer> {
  // Some servers name a charset here. What is compressed in an unknown way is no text, and becomes a file.
  const decoder = DECODERS.get(reply.headers['content-encoding']?.toLowerCase() ?? '')?.();
  const source: Readable = decoder ? pipeline(reply, decoder, () => {}) : reply;
  for await (const chunk of source) {
    if (attempt.failure) throw attempt.failure;
    attempt.touch();
    yield chunk as Buffer;
  }
  // A reply with no stated length ends when its connection closes, so it looks complete even if we closed it.
  if (attempt.failure) throw attempt.failure;
}

/** Undefined where the bytes are not text in the declared charset. Node 20's own decoder misreads windows-1252. */
function decode(bytes: Buffer, type: MIMEType | undefined, fatal: boolean): string | undefined {
  try {
    return new TextDecoder(type?.params.get('charset') ?? 'utf-8', { fatal }).decode(bytes);
  } catch {
    return undefined;
  }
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
