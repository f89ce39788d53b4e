import { messageOf, SkillError } from '../../skill/errors.js';
import { isObject } from '../../skill/json.js';
import type { Settings } from '../../skill/settings.js';
import { maxMessageBytes, parseMessage, tooLargeMessage } from '../mcp/message.js';
import type { Visit } from './route.js';

interface OwnLimit {
  bytes: number;
  what: string;
}

/** Rejects with `TOO_LARGE` as soon as that is known. `own` is a route's limit, in place of that on input. */
export function readBytes({ runtime: { settings }, request, response }: Visit, own?: OwnLimit): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const limit = own?.bytes ?? maxMessageBytes(settings);
    if (Number(request.headers['content-length']) > limit) return reject(tooLarge(settings, own));
    if (request.destroyed) return reject(brokenOff());
    if (request.headers.expect) response.writeContinue();
    const chunks: Buffer[] = [];
    let bytes = 0;
    const onData = (chunk: Buffer): void => {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes <= limit) return;
      chunks.length = 0;
      request.off('data', onData);
      reject(tooLarge(settings, own));
    };
    request.on('data', onData);
    request.on('end', () => resolve(chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks.splice(0))));
    request.on('error', () => reject(brokenOff()));
  });
}

/** No body at all is an empty object. */
export function parseBody(bytes: Buffer): Record<string, unknown> {
  if (bytes.length === 0) return {};
  let body: unknown;
  try {
    body = parseMessage(bytes);
  } catch (error) {
    throw new SkillError('INVALID_INPUT', `The body must be JSON in UTF-8: ${messageOf(error)}`);
  }
  if (!isObject(body)) throw new SkillError('INVALID_INPUT', 'The body must be a JSON object, in braces.');
  return body;
}

function tooLarge(settings: Settings, own: OwnLimit | undefined): SkillError {
  if (own) return new SkillError('TOO_LARGE', `${own.what} may take ${own.bytes} bytes.`);
  return new SkillError('TOO_LARGE', tooLargeMessage(settings), { details: { limit: 'limits.input_bytes' } });
}

function brokenOff(): SkillError {
  return new SkillError('CANCELLED', 'The connection closed before the whole body had come.');
}
