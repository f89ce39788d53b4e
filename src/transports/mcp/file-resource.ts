import { isUtf8 } from 'node:buffer';
import { buffer } from 'node:stream/consumers';
import { ProtocolError, type ReadResourceResult, ResourceNotFoundError } from '@modelcontextprotocol/server';
import { SkillError } from '../../core/errors.js';
import { INVALID_PARAMS } from './protocol.js';
import type { Scope } from './scope.js';

/** As base64 this stays under the 10 MB that the official client takes in one message over stdio. */
const MAX_BYTES = 6 * 1024 * 1024;
const TEXT_TYPE = /^text\/|[/+](?:json|xml|yaml)(?:;|$)/i;

/** Serves `resources/read` for a file that the caller owns. */
export async function readFileResource({ runtime, caller }: Scope, uri: string): Promise<ReadResourceResult> {
  const { type: mimeType, size } = await runtime.files.describe(caller, uri).catch((error: unknown) => {
    throw error instanceof SkillError && !error.retryable ? new ResourceNotFoundError(uri) : error;
  });
  if (size > MAX_BYTES) {
    const message = `TOO_LARGE: This file has ${size} bytes, and MCP carries ${MAX_BYTES}. Pass its reference to another skill, or download it through the HTTP API.`;
    throw new ProtocolError(INVALID_PARAMS, message);
  }
  const bytes = await buffer(await runtime.files.read(caller, uri));
  const body =
    TEXT_TYPE.test(mimeType) && isUtf8(bytes) ? { text: bytes.toString() } : { blob: bytes.toString('base64') };
  return { contents: [{ uri, mimeType, ...body }] };
}
