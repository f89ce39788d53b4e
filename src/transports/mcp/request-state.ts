import { createHmac, timingSafeEqual } from 'node:crypto';
import { ownerOf } from '../../core/caller.js';
import type { Json } from '../../core/json.js';
import { canonical } from '../../schema/values.js';
import type { Scope } from './scope.js';

/** What a 2026-07-28 client carries from our question to its answer. It lasts as long as the approval that it names. */
export interface RequestState {
  callId: string;
  approvalId: string;
}

/** The state holds only for this caller, with this tool and these arguments. */
export function sealState(scope: Scope, params: Record<string, unknown>, { callId, approvalId }: RequestState): string {
  const bound = [ownerOf(scope.caller), callId, approvalId, params.name, params.arguments ?? {}] as Json;
  const signature = createHmac('sha256', scope.runtime.deriveKey('mcp request state')).update(canonical(bound));
  return [callId, approvalId, signature.digest('base64url')].join(' ');
}

/** Gives nothing for a state that we did not hand out for this request. */
export function openState(scope: Scope, params: Record<string, unknown>, text: string): RequestState | undefined {
  const [callId = '', approvalId = ''] = text.split(' ', 2);
  const given = Buffer.from(text);
  const expected = Buffer.from(sealState(scope, params, { callId, approvalId }));
  return given.length === expected.length && timingSafeEqual(given, expected) ? { callId, approvalId } : undefined;
}
