import { VERSION } from '../../core/version.js';
import type { Scope } from './scope.js';

/** `legacy` is 2025-11-25 and before, which open with `initialize`. `modern` is 2026-07-28, which has no handshake. */
export type Era = 'legacy' | 'modern';
export type RequestId = string | number;
export type Result = { _meta?: object | undefined; [key: string]: unknown };

export const MODERN_REVISION = '2026-07-28';
export const LEGACY_REVISIONS: readonly unknown[] = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'];

export const SERVER_INFO = { name: 'skillyard', version: VERSION };
const CORE_CAPABILITIES = { tools: { listChanged: true }, resources: { listChanged: false }, logging: {} };
export const TASKS = 'io.modelcontextprotocol/tasks';
export const CLIENT_CAPABILITIES = 'io.modelcontextprotocol/clientCapabilities';
export const LIST_CHANGED = { jsonrpc: '2.0', method: 'notifications/tools/list_changed' };

export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;

/** Only imported servers have prompts, and a client that is told of any asks for them as it starts. */
export function capabilitiesOf({
  runtime,
  caller,
}: Scope): typeof CORE_CAPABILITIES & { prompts?: Record<string, never> } {
  return runtime.servers.openTo(caller).length > 0 ? { ...CORE_CAPABILITIES, prompts: {} } : CORE_CAPABILITIES;
}

export function isRequestId(value: unknown): value is RequestId {
  return typeof value === 'string' || Number.isSafeInteger(value);
}

/** The answer to a request, as the SDK would write it. It may change `result`. */
export function answer(id: RequestId, era: Era, result: Result): object {
  if (era === 'modern') {
    result.resultType ??= 'complete';
    result._meta = { 'io.modelcontextprotocol/serverInfo': SERVER_INFO, ...result._meta };
  }
  return { jsonrpc: '2.0', id, result };
}

export function refusal(id: RequestId | undefined, code: number, message: string): object {
  return { jsonrpc: '2.0', id: id ?? null, error: { code, message } };
}
