import { messageOf, SkillError } from '../../skill/errors.js';
import { isObject } from '../../skill/json.js';
import type { Settings } from '../../skill/settings.js';
import { maxMessageBytes, parseMessage, tooLargeMessage } from '../mcp/message.js';
import type { Visit } from './route.js';

/** Rejects with `TOO_LARGE` as soon as that is known. */
export function readBytes({ runtime: { settings }, request, response }: Visit): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const limit = maxMessageBytes(settings);
    if (Number(request.headers['content-length']) > limit) return reject(tooLarge(settings));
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
      reject(tooLarge(settings));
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

function tooLarge(settings: Settings): SkillError {
  return new SkillError('TOO_LARGE', tooLargeMessage(settings), { details: { limit: 'limits.input_bytes' } });
}

function brokenOff(): SkillError {
  return new SkillError('CANCELLED', 'The connection closed before the whole body had come.');
}
