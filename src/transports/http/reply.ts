import type { ServerResponse } from 'node:http';
import type { ErrorBody, ErrorCode } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { knownJson } from '../../core/large-values/known-json.js';
import { stringifyInSlices } from '../../core/large-values/slices.js';
import { offHeap } from '../mcp/message.js';
import type { Reply } from './route.js';

/** Gateways resend on 502 to 504, so those are kept for failures after which no effect can have happened. */
const STATUS: Record<ErrorCode, number> = {
  INVALID_INPUT: 400,
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  APPROVAL_REQUIRED: 403,
  SECRET_MISSING: 424,
  DEPENDENCY_CYCLE: 508,
  DEPTH_EXCEEDED: 508,
  SKILL_NOT_FOUND: 404,
  NOT_FOUND: 404,
  CANCELLED: 409,
  IDEMPOTENCY_CONFLICT: 409,
  TOO_LARGE: 413,
  RATE_LIMITED: 429,
  SKILL_EXECUTION_FAILED: 500,
  INVALID_OUTPUT: 500,
  NETWORK_DENIED: 500,
  PROCESS_OOM: 500,
  PROCESS_CRASHED: 500,
  OUTCOME_UNKNOWN: 500,
  INTERNAL_ERROR: 500,
  SKILL_UNAVAILABLE: 503,
  CIRCUIT_OPEN: 503,
  OVERLOADED: 503,
  STORE_UNAVAILABLE: 503,
  TIMEOUT: 504,
};

export function ok(body: unknown): Reply {
  return { status: 200, body };
}

/** Takes a failed call's result, or just its `ok` and `error`. */
export function failed(body: { ok: false; error: ErrorBody }): Reply {
  const { code, details } = body.error;
  const headers: Record<string, string> = {};
  if (typeof details.retry_after_ms === 'number') {
    headers['retry-after'] = String(Math.max(1, Math.ceil(details.retry_after_ms / 1000)));
  }
  return { status: STATUS[code], body, headers };
}

/** The JSON of a large body, written without stalling other calls. */
export async function encodeInTurns({ body }: Reply): Promise<Buffer> {
  const known = aroundKnownOutput(body);
  const pieces = known === undefined ? await stringifyInSlices(body) : [known];
  return Buffer.concat(pieces.map((piece) => Buffer.from(piece)));
}

/** The JSON of a call's result, if that of its output is known. */
function aroundKnownOutput(body: unknown): string | undefined {
  if (!isObject(body) || body.ok !== true) return undefined;
  const output = knownJson(body.output);
  if (output === undefined) return undefined;
  const rest = JSON.stringify({ ...body, output: undefined });
  return `${rest.slice(0, -1)},"output":${output}}`;
}

export function send(response: ServerResponse, { status, body, headers }: Reply, encoded?: Buffer): void {
  const text = encoded ?? offHeap(aroundKnownOutput(body) ?? JSON.stringify(body));
  response.writeHead(status, {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(text),
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
    ...headers,
  });
  response.end(text);
}
