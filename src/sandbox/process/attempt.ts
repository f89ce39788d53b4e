import type { Call } from '../../core/call.js';
import type { SkillError } from '../../core/errors.js';
import { isObject, type Json } from '../../core/json.js';
import type { McpTool } from '../../core/mcp-tool.js';
import type { CallFacts, Thrown } from '../../core/messages.js';
import type { RequestEvent } from '../../egress/connection.js';
import type { Fields } from '../channel/channel.js';

/** How many nested calls one call may have open. The guest holds back the rest. */
export const OPEN_INVOKES = 16;

/** What the host does for one attempt beyond the cache, and remembers of it. Made at its first such request. */
export interface AttemptServices {
  /** Whether it waits on a nested call. */
  readonly waiting: boolean;
  serve(method: string, params: Fields): Promise<Json>;
  /** The attempt's failure, given what the host itself has seen. */
  judge(failure: SkillError, thrown?: Thrown): SkillError;
  /** Cancels its nested calls. */
  stop(timedOut: boolean): void;
  /** Stops it, and unless it succeeded, undoes what can be undone. */
  end(succeeded: boolean): void;
}

/** One call in one process. */
export interface Attempt {
  readonly id: number;
  readonly call: Call;
  readonly deadline: number;
  readonly resolve: (output: Json | Promise<Json>) => void;
  readonly reject: (error: SkillError) => void;
  readonly onCancel: () => void;
  /** The guest was asked to say when it begins the call, and has not. */
  unconfirmed: boolean;
  readonly beginBy: number | undefined;
  refusedHost: string | undefined;
  /** The worst that is known of the requests that it has made. */
  request: RequestEvent | undefined;
  stop: Stop | undefined;
  services: AttemptServices | undefined;
}

/** How far the stopping of a call has come. */
export interface Stop {
  readonly timedOut: boolean;
  readonly grace: NodeJS.Timeout;
  /** The guest acknowledged the abort. */
  heard: boolean;
  /** Nothing more is expected of it: it ends with its process. */
  abandoned: boolean;
  answered: boolean;
  noEffect: boolean;
}

/** `CallParams` as JSON text. The input is text already, and is not encoded again. */
export function encodeCall(
  call: Call,
  confirm: boolean,
  beginBy: number | undefined,
  mcp: McpTool | undefined,
): string {
  const input = mcp ? toolCall(mcp.tool, call.inputJson) : call.inputJson;
  return `{"facts":${JSON.stringify(factsOf(call))},"confirm":${confirm},"beginBy":${beginBy ?? null},"input":${input}}`;
}

/** Whether a reply crossed the abort on its way, from code that kept to its time. */
export function finishedFirst({ heard, timedOut }: Stop, result: unknown, timeoutMs: number): boolean {
  return !heard && (!timedOut || (isObject(result) && Number(result.ms) < timeoutMs));
}

function toolCall(tool: string | undefined, inputJson: string): string {
  return tool === undefined ? 'null' : `{"name":${JSON.stringify(tool)},"arguments":${inputJson}}`;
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
