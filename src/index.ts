import type { CallRequest, Progress } from './skill/call.js';
import type { CallQuery, CallRecord, Page } from './skill/call-record.js';
import { type Caller, operator } from './skill/caller.js';
import { Cancellation } from './skill/cancellation.js';
import type { SkillDetail, SkillListing } from './skill/listing.js';
import type { Log, LogEntry } from './skill/log.js';
import type { Problem } from './skill/problem.js';
import type { CallResult, Failure } from './skill/result.js';
import { openRuntime } from './yard.js';

export type { Progress } from './skill/call.js';
export type { CallQuery, CallRecord, Page } from './skill/call-record.js';
export type { SkillContext } from './skill/context.js';
export { ERROR_CODES, type ErrorBody, type ErrorCode, SkillError } from './skill/errors.js';
export type { Json, JsonObject } from './skill/json.js';
export type { SkillDetail, SkillListing } from './skill/listing.js';
export type { LogEntry } from './skill/log.js';
export type { Problem } from './skill/problem.js';
export type { CallResult, Failure, Repair, Success } from './skill/result.js';

export interface YardOptions {
  /** The project's folder. The default is the working directory. */
  dir?: string;
  /** Gets Skillyard's and the skills' log entries. By default all but `debug` go to stderr as JSON lines. */
  log?: Log;
}

export interface CallOptions {
  /** A repeat with the same key and input gets the first result, for 7 days. */
  idempotencyKey?: string;
  /** 0 to 100, higher first. The default is 50. */
  priority?: number;
  sessionId?: string;
  /** A W3C `traceparent` to continue. */
  traceparent?: string;
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
  /** Calls as this user, not as the operator. */
  as?: string | { id: string; roles?: readonly string[] };
}

export interface Yard {
  /** Never rejects for a failed call: look at `ok`. */
  call(skill: string, input?: unknown, options?: CallOptions): Promise<CallResult>;
  /** Stores an async call, which a running `skillyard serve` of this project takes up. */
  submit(
    skill: string,
    input?: unknown,
    options?: Omit<CallOptions, 'signal' | 'onProgress'>,
  ): Promise<{ ok: true; call_id: string } | Failure>;
  list(options?: { tags?: readonly string[] }): Promise<SkillListing[]>;
  show(skill: string): Promise<SkillDetail>;
  /** Loads every skill, or the one named, in the sandbox. */
  check(skill?: string): Promise<{ checked: number; problems: Problem[] }>;
  readonly calls: {
    list(query?: CallQuery): Promise<Page<CallRecord>>;
    get(callId: string): Promise<CallRecord>;
    cancel(callId: string): Promise<CallRecord>;
  };
  /** Lets running calls finish, then ends every process. */
  close(): Promise<void>;
}

/**
 * Opens a project, and follows edits to it until it is closed.
 *
 * @example
 * const yard = await createYard({ dir: '.' });
 * const result = await yard.call('echo', { text: 'hi' });
 * await yard.close();
 */
export async function createYard({ dir = '.', log = logToStderr }: YardOptions = {}): Promise<Yard> {
  const runtime = await openRuntime({ dir, log, longLived: true });
  const self = operator('library');

  const requestOf = (skill: string, input: unknown, options: CallOptions): CallRequest => ({
    skill,
    input,
    caller: options.as === undefined ? self : callerOf(options.as),
    idempotencyKey: options.idempotencyKey,
    priority: options.priority,
    sessionId: options.sessionId,
    traceparent: options.traceparent,
    onProgress: options.onProgress,
  });

  const callUntil = async (signal: AbortSignal, request: CallRequest): Promise<CallResult> => {
    const cancellation = new Cancellation();
    const cancel = (): void => cancellation.cancel('cancelled');
    if (signal.aborted) cancel();
    signal.addEventListener('abort', cancel);
    const result = await runtime.call({ ...request, cancellation });
    signal.removeEventListener('abort', cancel);
    return result;
  };

  return {
    call(skill, input, options = {}) {
      const request = requestOf(skill, input, options);
      return options.signal ? callUntil(options.signal, request) : runtime.call(request);
    },
    submit: (skill, input, options = {}) => runtime.submit(requestOf(skill, input, options)),
    list: (options) => runtime.skills.list(self, options?.tags),
    show: (skill) => runtime.skills.show(self, skill),
    check: (skill) => runtime.skills.check(self, skill),
    calls: {
      list: (query = {}) => runtime.calls.list(self, query),
      get: (callId) => runtime.calls.get(self, callId),
      cancel: (callId) => runtime.calls.cancel(self, callId),
    },
    close: () => runtime.close(),
  };
}

function callerOf(as: NonNullable<CallOptions['as']>): Caller {
  const { id, roles } = typeof as === 'string' ? { id: as } : as;
  if (typeof id !== 'string' || id === '' || !Array.isArray(roles ?? [])) {
    throw new TypeError("The option `as` takes a user's id, or { id, roles }.");
  }
  return { id, roles: roles ?? [], door: 'library', unrestricted: roles === undefined };
}

function logToStderr(entry: LogEntry): void {
  if (entry.level !== 'debug') process.stderr.write(`${JSON.stringify(entry)}\n`);
}
