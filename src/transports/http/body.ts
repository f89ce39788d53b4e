import { MIMEType } from 'node:util';
import type { Settings } from '../../config/settings.js';
import { asSkillError, messageOf, SkillError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { FREE_BYTES } from '../../core/large-values/byte-budget.js';
import { maxMessageBytes, parseMessage, tooLargeMessage } from '../mcp/message.js';
import { watchPace } from './pace.js';
import type { Visit } from './route.js';

const OTHER_CHARSET = /;\s*charset=(?!"?utf-?8)/i;

interface OwnLimit {
  bytes: number;
  what: string;
}

/**
 * Rejects with `TOO_LARGE` as soon as that is known. `own` is a route's limit, in place of that on input. A large body is
 * read on only once there is room for all of it.
 */
export function readBytes(visit: Visit, own?: OwnLimit): Promise<Buffer> {
  const { runtime, request, response, transfer, cancellation } = visit;
  const { settings } = runtime;
  return new Promise((resolve, reject) => {
    const limit = own?.bytes ?? maxMessageBytes(settings);
    const announced = Number(request.headers['content-length'] ?? limit);
    if (announced > limit) return reject(tooLarge(settings, own));
    if (request.destroyed) return reject(brokenOff());
    if (request.headers.expect) response.writeContinue();
    const chunks: Buffer[] = [];
    let bytes = 0;
    let ended = false;
    let stopWatching: (() => void) | undefined;
    const fail = (error: unknown): void => {
      ended = true;
      chunks.length = 0;
      stopWatching?.();
      request.off('data', onData).resume();
      reject(asSkillError(error));
    };
    const waitForRoom = async (): Promise<void> => {
      const { bodies } = transfer.budgets;
      request.pause();
      const release = await bodies.take(transfer.ownerIn(visit), announced, cancellation);
      if (ended) return release();
      transfer.hold(release);
      stopWatching = watchPace({
        position: () => bytes,
        othersWait: () => bodies.hasWaiters,
        onTooSlow: () => fail(tooSlow()),
      });
      request.resume();
    };
    const onData = (chunk: Buffer): void => {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > limit) fail(tooLarge(settings, own));
      else if (bytes > FREE_BYTES && bytes - chunk.length <= FREE_BYTES) waitForRoom().catch(fail);
    };
    request.on('data', onData);
    request.on('end', () => {
      ended = true;
      stopWatching?.();
      resolve(chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks.splice(0)));
    });
    request.on('error', () => fail(brokenOff()));
  });
}

/** Gives what `notJson` makes of a body that is not JSON. A large one holds its room until the request is answered. */
export async function readMessage(visit: Visit, notJson: (error: unknown, bytes: Buffer) => unknown): Promise<unknown> {
  const { runtime, transfer, cancellation } = visit;
  const type = visit.request.headers['content-type'] ?? '';
  let bytes = await readBytes(visit);
  try {
    if (OTHER_CHARSET.test(type)) bytes = await toUtf8(bytes, type);
    if (bytes.length <= FREE_BYTES) return parseMessage(bytes);
    const owner = transfer.ownerIn(visit);
    const { message, release } = await transfer.budgets.messages.parse(bytes, owner, cancellation, runtime.settings);
    transfer.hold(release);
    return message;
  } catch (error) {
    if (error instanceof SkillError) throw error;
    return notJson(error, bytes);
  }
}

/** Node 20's own decoder misreads windows-1252. The library's tables are loaded only for such a request. */
async function toUtf8(bytes: Buffer, type: string): Promise<Buffer> {
  const { TextDecoder } = await import('@exodus/bytes/encoding.js');
  const charset = new MIMEType(type).params.get('charset') ?? 'utf-8';
  return Buffer.from(new TextDecoder(charset, { fatal: true }).decode(bytes));
}

/** No body at all is an empty object. */
export async function readObject(visit: Visit): Promise<Record<string, unknown>> {
  const body = await readMessage(visit, emptyOrRefused);
  if (!isObject(body)) throw new SkillError('INVALID_INPUT', 'The body must be a JSON object, in braces.');
  return body;
}

function emptyOrRefused(error: unknown, bytes: Buffer): object {
  if (bytes.length === 0) return {};
  throw new SkillError(
    'INVALID_INPUT',
    `The body must be JSON in UTF-8, or in its declared charset: ${messageOf(error)}`,
  );
}

function tooLarge(settings: Settings, own: OwnLimit | undefined): SkillError {
  if (own) return new SkillError('TOO_LARGE', `${own.what} may take ${own.bytes} bytes.`);
  return new SkillError('TOO_LARGE', tooLargeMessage(settings), { details: { limit: 'limits.input_bytes' } });
}

function tooSlow(): SkillError {
  const message = 'The body came too slowly to keep its room in memory. Nothing ran; send it again, or as a file.';
  return new SkillError('OVERLOADED', message, { details: { limit: 'bytes_in_flight', retry_after_ms: 1000 } });
}

function brokenOff(): SkillError {
  return new SkillError('CANCELLED', 'The connection closed before the whole body had come.');
}
