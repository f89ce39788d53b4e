import type { ProjectKey } from '../../../auth/project-key.js';
import type { Call, CallRequest } from '../../../core/call.js';
import type { Json } from '../../../core/json.js';
import type { CallResult } from '../../../core/result.js';
import type { Skill } from '../../../core/skill.js';
import type { CallExecutor } from '../../../pipeline/call-executor.js';
import { sealInput, unsealInput } from '../../../secrets/sealed-input.js';

type Hooks = Pick<CallRequest, 'cancellation' | 'onProgress' | 'onLog' | 'onElicit'>;

/** A direct call, whole, as it travels to a worker. */
export interface Envelope extends Pick<Call, 'id' | 'traceId' | 'startedAt'> {
  sentDigest: string | undefined;
  request: Omit<CallRequest, keyof Hooks>;
  /** Stands in for an input that holds an invoker's secret. */
  sealed?: string | undefined;
  /** The node that waits for it. */
  from: string;
  /** When that node stops waiting for a worker, in milliseconds since the epoch. */
  deadline: number;
  wantsProgress: boolean;
  wantsLogs: boolean;
  elicits: boolean;
}

export interface Answer {
  result: CallResult;
  /** The call has a row in the store, so the sender must not log it. */
  journalled: boolean;
}

/** The input goes as it was sent, since a fallback has its own repairs and defaults. */
export function envelopeOf(key: ProjectKey, call: Call, skill: Skill, from: string, deadline: number): Envelope {
  const { id, traceId, startedAt, caller, idempotencyKey, priority, sessionId, traceparent } = call;
  const { toolCallId, readOnly, offered, lineage } = call;
  const input: unknown = call.sent === call.input ? call.input : plain(call.sent);
  const options = { idempotencyKey, priority, sessionId, traceparent, toolCallId, readOnly, offered, lineage };
  const sealed = sealInput(key, call, input as Json);
  const request = { skill: `${skill.id}@${skill.version}`, input: sealed ? {} : input, caller, ...options };
  const wants = {
    wantsProgress: call.onProgress !== undefined,
    wantsLogs: call.onLog !== undefined,
    elicits: call.onElicit !== undefined,
  };
  return { id, traceId, startedAt, sentDigest: call.journal.sentDigest, request, sealed, from, deadline, ...wants };
}

/** Takes the call down this node's path, under the id that it came with. */
export async function runEnvelope(
  key: ProjectKey,
  executor: CallExecutor,
  envelope: Envelope,
  hooks: Hooks,
): Promise<Answer> {
  const { request, refusal } = unsealInput(key, envelope.id, envelope.sealed);
  const call = executor.createCall({ ...envelope.request, ...request, ...hooks }, 'direct', envelope);
  call.received = true;
  call.journal.sentDigest = envelope.sentDigest;
  const result = await executor.run(call, refusal);
  return { result, journalled: call.journal.hasRow };
}

function plain(sent: unknown): unknown {
  return JSON.parse(
    JSON.stringify(sent ?? {}, (_, value: unknown) => (typeof value === 'bigint' ? Number(value) : value)),
  );
}
