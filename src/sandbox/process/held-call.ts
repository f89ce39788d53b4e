import type { Call } from '../../core/call.js';
import type { SkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { CallFacts } from '../../core/messages.js';
import type { RequestEvent } from '../../egress/connection.js';
import type { AttemptServices } from './attempt.js';

/** One call in one process. */
export interface HeldCall {
  readonly id: number;
  readonly call: Call;
  deadline: number;
  readonly resolve: (output: Json | Promise<Json>) => void;
  readonly reject: (error: SkillError) => void;
  readonly onCancel: () => void;
  /** The guest was asked to say when it begins the call, and has not. */
  unconfirmed: boolean;
  /** It was sent while the process ran another call, to begin after it. */
  readonly queued: boolean;
  readonly beginBy: number | undefined;
  refusedHost: string | undefined;
  /** The worst that is known of the requests that it has made. */
  request: RequestEvent | undefined;
  stop: Stop | undefined;
  services: AttemptServices | undefined;
}

/** How far stopping the call has progressed. */
export interface Stop {
  readonly timedOut: boolean;
  grace: NodeJS.Timeout;
  /** The guest acknowledged the abort. */
  heard: boolean;
  /** Nothing more is expected of it: it ends with its process. */
  abandoned: boolean;
  answered: boolean;
  noEffect: boolean;
}

/** `CallParams` as JSON text. The input is text already, and is not encoded again. */
export function encodeCall(call: Call, confirm: boolean, queued: boolean, beginBy: number | undefined): string {
  return `{"facts":${JSON.stringify(factsOf(call))},"confirm":${confirm},"queued":${queued},"beginBy":${beginBy ?? null},"input":${call.inputJson}}`;
}

function factsOf({ id, traceId, caller, sessionId, idempotencyKey, attempts }: Call): CallFacts {
  return {
    callId: id,
    traceId,
    userId: caller.id,
    sessionId,
    idempotencyKey,
    attempt: attempts,
    caller: { roles: caller.roles, door: caller.door, tenant: caller.tenant, chat: caller.chat },
  };
}
