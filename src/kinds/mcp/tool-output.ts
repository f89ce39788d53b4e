import { isDeepStrictEqual } from 'node:util';
import type { Call } from '../../core/call.js';
import { messageOf, SkillError } from '../../core/errors.js';
import { type Json, type JsonObject, objectOf } from '../../core/json.js';
import type { Files } from '../../files/files.js';
import { parseJson } from '../../schema/parse-json.js';

const MAX_FILES = 64;
/** Only the text is sure to have all the digits of such a number. */
const LONG_NUMBER = /[:,[]\s*-?[\d.]{16}/;
const MEDIA_TYPE = /^[\w.+-]{1,100}\/[\w.+-]{1,100}/;

/** Turns an MCP tool's result into `{ text?, data?, files?, links? }`. Nothing in it is trusted. */
export async function toolOutput(result: Json, files: Files, call: Call): Promise<Json> {
  const { content, structuredContent: data } = objectOf(result);
  const texts: string[] = [];
  const blobs: { base64: string; type: string }[] = [];
  const links: JsonObject[] = [];
  for (const block of Array.isArray(content) ? content.map(objectOf) : []) {
    const part = block.type === 'resource' ? objectOf(block.resource) : block;
    const { text, mimeType, blob, data: base64 = blob } = part;
    if (typeof text === 'string') {
      // Servers repeat their structured result as text, for older clients.
      if (data === undefined || !repeats(text, data)) texts.push(text);
    } else if (typeof base64 === 'string') {
      const type = typeof mimeType === 'string' ? MEDIA_TYPE.exec(mimeType)?.[0] : undefined;
      blobs.push({ base64, type: type ?? 'application/octet-stream' });
    } else if (typeof part.uri === 'string') {
      const { type: _, ...link } = part;
      links.push(link);
    }
  }
  if (blobs.length > MAX_FILES) throw new SkillError('TOO_LARGE', `The tool gave more than ${MAX_FILES} files.`);
  const refs: string[] = [];
  try {
    for (const { base64, type } of blobs) {
      const labels = {
        name: `result-${refs.length + 1}`,
        type: (call.attempt.secrets?.mask(type) ?? type) === type ? type : undefined,
      };
      refs.push((await files.store(call.caller, labels, Buffer.from(base64, 'base64'))).ref);
    }
  } catch (cause) {
    const message = `The tool ran, but a file that it gave could not be kept: ${messageOf(cause)}`;
    throw new SkillError('SKILL_EXECUTION_FAILED', message, { retryable: false, cause });
  }
  return {
    ...(texts.length > 0 && { text: texts.join('\n') }),
    ...(data !== undefined && { data }),
    ...(refs.length > 0 && { files: refs }),
    ...(links.length > 0 && { links }),
  };
}

function repeats(text: string, data: Json): boolean {
  try {
    if (isDeepStrictEqual(data, { result: text })) return true;
    return !LONG_NUMBER.test(text) && isDeepStrictEqual(parseJson(text), data);
  } catch {
    return false;
  }
}
