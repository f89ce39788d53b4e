import { isAdmin } from '../auth/permissions.js';
import { Attempt } from '../core/attempt.js';
import type { Call, CallRequest } from '../core/call.js';
import { inSession } from '../core/caller.js';
import { Cancellation } from '../core/cancellation.js';
import { type IdSource, validTraceparent } from '../core/ids.js';
import { parseRef } from '../core/skill-ref.js';
import type { Tracing } from '../telemetry/tracing/tracing.js';

const DEFAULT_PRIORITY = 50;

/** What a call from the store or from another node was accepted under. */
export type CallIdentity = Pick<Call, 'id' | 'traceId' | 'startedAt'>;

export function createCall(
  request: CallRequest,
  mode: Call['mode'],
  stored: CallIdentity | undefined,
  ids: IdSource,
  tracing: Tracing | undefined,
): Call {
  const startedAt = stored?.startedAt ?? Date.now();
  const { id: skillId, range } = parseRef(String(request.skill));
  const traceparent =
    validTraceparent(request.traceparent) ??
    (stored || request.lineage ? request.lineage?.traceparent : tracing?.activeParent(request.caller));
  return {
    id: stored?.id ?? ids.callId(startedAt),
    traceId: stored?.traceId ?? request.lineage?.traceId ?? ids.traceId(traceparent),
    traceparent,
    toolCallId: request.toolCallId,
    skillId,
    versionRange: range,
    caller: inSession(request.caller, request.sessionId),
    idempotencyKey: request.idempotencyKey ?? undefined,
    priority: request.priority ?? DEFAULT_PRIORITY,
    sessionId: request.sessionId ?? undefined,
    onProgress: request.onProgress,
    onElicit: request.onElicit,
    // Logs and stacks are the operator's, and may tell more than a result does.
    onLog: request.onLog && isAdmin(request.caller) ? request.onLog : undefined,
    invokerSecrets: request.invokerSecrets,
    startedAt,
    mode,
    readOnly: request.readOnly ?? false,
    offered: request.offered,
    lineage: request.lineage,
    approved: undefined,
    attempt: new Attempt(),
    journal: {
      hasRow: mode === 'job',
      resumable: mode === 'job',
      effect: undefined,
      orphaned: false,
      sentDigest: undefined,
    },
    resumed: false,
    cancellation: request.cancellation ?? new Cancellation(),
    sent: request.input,
    input: request.input,
    inputJson: '',
    skill: undefined,
    attempts: 0,
    beforeBegin: undefined,
    away: false,
    received: false,
    place: -1,
    repairs: undefined,
    degraded: undefined,
    fallbackCause: undefined,
  };
}
