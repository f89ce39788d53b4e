import { isUtf8 } from 'node:buffer';
import { ProtocolError, type ReadResourceResult, ResourceNotFoundError } from '@modelcontextprotocol/server';
import { SkillError } from '../../core/errors.js';
import { INVALID_PARAMS } from './protocol.js';
import { bytesOf, MAX_RESULT_BYTES } from './reply-size.js';
import type { Scope } from './scope.js';

/** As base64 this stays under the 10 MB that the official client takes in one message over stdio. */
const MAX_BYTES = 6 * 1024 * 1024;
const TEXT_TYPE = /^text\/|[/+](?:json|xml|yaml)(?:;|$)/i;

/** Serves `resources/read` for a file that the caller owns, or with `?part=N` for a part of it. */
export async function readFileResource({ runtime, caller }: Scope, uri: string): Promise<ReadResourceResult> {
  const [, ref = uri, part] = /^(.*)\?part=([1-9]\d{0,8})$/.exec(uri) ?? [];
  const { type: mimeType, size } = await runtime.files.describe(caller, ref).catch((error: unknown) => {
    throw error instanceof SkillError && !error.retryable ? new ResourceNotFoundError(uri) : error;
  });
  const parts = Math.max(Math.ceil(size / MAX_BYTES), 1);
  if (part === undefined && parts > 1) {
    const message = `TOO_LARGE: This file has ${size} bytes, and one message carries ${MAX_BYTES}. Read ${ref}?part=1 to ?part=${parts} and join them, or pass its reference to another skill.`;
    throw new ProtocolError(INVALID_PARAMS, message);
  }
  const index = Number(part ?? 1) - 1;
  if (index >= parts) throw new ResourceNotFoundError(uri);
  const bytes = await readRange(await runtime.files.read(caller, ref), index * MAX_BYTES, (index + 1) * MAX_BYTES);
  const text = part === undefined && TEXT_TYPE.test(mimeType) && isUtf8(bytes) ? bytes.toString() : undefined;
  // Escapes can make a text six times as long in JSON.
  const body = text !== undefined && bytesOf(text) <= MAX_RESULT_BYTES ? { text } : { blob: bytes.toString('base64') };
  return { contents: [{ uri, mimeType, ...body }] };
}

async function readRange(content: AsyncIterable<Buffer>, start: number, end: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let at = 0;
  for await (const chunk of content) {
    if (at + chunk.length > start) chunks.push(chunk.subarray(Math.max(start - at, 0), end - at));
    if ((at += chunk.length) >= end) break;
  }
  return Buffer.concat(chunks);
}
