import type { SkillContext } from './context.js';
import type { ErrorBody } from './errors.js';
import type { FileInfo } from './file-ref.js';
import type { Json, JsonObject } from './json.js';
import type { LogLevel } from './log.js';
import type { SealTrust } from './seal.js';

// The channel between host and guest: JSON-RPC 2.0, one message a line, with numbers for ids.
// A `call` field holds the id of the `call` request that the message belongs to.
// Notifications named `net.*` go both ways, and belong to the network tunnel.

// The host asks three things of a guest. A failure is an error whose `data` is a `Thrown`.
//   load     takes `LoadParams`, imports the code, runs `onInit`, and gives `Declared`.
//            With `schemasOnly`, it runs no hook and gives `Exported`
//   call     takes `CallParams`, and gives `{ output, ms }`
//   destroy  runs `onDestroy`, and gives null

export interface HostNotifications {
  abort: { call: number; timedOut: boolean };
}

/** What a guest asks of the host. Cached values and events' data travel as JSON text, and the bytes of files as base64. */
export interface GuestRequests {
  'cache.get': { params: { call?: number; key: string }; result: string | null };
  'cache.set': { params: { call?: number; key: string; value: string; ttlSeconds?: number }; result: null };
  'cache.delete': { params: { call?: number; key: string }; result: null };
  invoke: {
    params: { call: number; skill: string; input: unknown };
    result: { output: Json } | { error: ErrorBody; callId: string };
  };
  emit: { params: { call: number; event: string; data: string }; result: null };
  token: { params: { call: number; audience: string }; result: string };
  'file.describe': { params: { call: number; ref: string }; result: FileInfo };
  /** Gives the number by which the call's later requests name the stream. */
  'file.open': { params: { call: number; ref: string }; result: number };
  /** Null at the end of the file. */
  'file.read': { params: { call: number; stream: number }; result: string | null };
  /** The guest numbers the reference, so that the code has it at once: `refPrefix`, then 8 hex digits that only rise. */
  'file.create': { params: { call: number; ref: string; name?: string; type?: string }; result: number };
  'file.write': { params: { call: number; stream: number; data: string }; result: null };
  'file.finish': { params: { call: number; stream: number }; result: null };
  /** Drops a new file that was not finished. */
  'file.close': { params: { call: number; stream: number }; result: null };
}

export interface GuestNotifications {
  ready: Record<string, never>;
  /** Answers `confirm`, before any of the skill's code sees the call. */
  began: { call: number };
  /** The call was past its `beginBy`, or was aborted while queued. None of the skill's code has seen it, and no reply follows. */
  declined: { call: number };
  /** Answers `abort`, which shows that the guest's event loop is not blocked. */
  aborted: { call: number };
  log: { call?: number; level: LogLevel; message: string };
  progress: { call: number; done: number; total?: number; message?: string };
  /** The share of the heap limit in use, when it has changed. */
  heap: { share: number };
  /** Sent just before the guest exits. It began no call after `lastCall`. */
  exiting: { lastCall: number; status: number; thrown?: Thrown };
}

export interface LoadParams {
  root: string;
  entry: string;
  config: JsonObject;
  secrets: Readonly<Record<string, string>>;
  /** Those of `secrets` that `onInit` gets. */
  initSecrets: Readonly<Record<string, string>>;
  /** Present if any secret is sealed. */
  trust?: SealTrust | undefined;
  /** The guest cuts a log line, a progress message or an error's text to this length exactly. The host cuts further. */
  textLength: number;
  /** How many `invoke` requests one call may have open. */
  openInvokes: number;
  refPrefix: string;
  /** The folder that it may write to. */
  scratch?: string | undefined;
  /** `context.folders`. */
  folders: Readonly<Record<string, string>>;
  /** Explains a refused path, for a skill with data or granted folders. */
  folderHint?: string | undefined;
  /** Whether calls may overlap in this process. */
  shared: boolean;
  heapBytes: number;
  outputBytes: number;
  frameBytes: number;
  /** The schemas that skill.yaml has. */
  statedSchemas: Side[];
  schemasOnly: boolean;
}

export type Side = 'input' | 'output';

/** Stands in a schema from code where a type has no JSON form. Its value names the type. */
export type INEXPRESSIBLE = 'x-skillyard-inexpressible';

/** What the loaded code says of itself. */
export interface Declared {
  sides: Side[];
  needsApproval?: boolean;
}

export interface Exported extends Declared {
  input?: Json;
  output?: Json;
  description?: string;
  /** The code's own schema runs on the input, and fills in its defaults. */
  parsesInput: boolean;
}

/** One objection of the author's own schema. */
export interface Issue {
  path: (string | number)[];
  message: string;
}

export type CallFacts = Pick<
  SkillContext,
  'callId' | 'traceId' | 'userId' | 'sessionId' | 'idempotencyKey' | 'attempt' | 'caller'
>;

export interface CallParams {
  facts: CallFacts;
  /** Asks for `began`. */
  confirm: boolean;
  /** It was sent while another call ran, and begins only after all earlier ones have been answered or declined. */
  queued?: boolean;
  /** With `confirm` or `queued`: past this time, in milliseconds of `process.hrtime`, the host may have given the call to another process. */
  beginBy?: number | null;
  input: Json;
}

/** An error of the skill's code, as the guest describes it. */
export interface Thrown {
  kind: 'error' | 'invalid-input' | 'invalid-output' | 'too-large' | 'network-denied' | 'out-of-memory';
  message: string;
  /** With `invalid-input` or `invalid-output`, where the author's schema refused the value. */
  issues?: Issue[] | undefined;
  /** With paths relative to the skill. */
  stack?: string;
  retryable?: boolean;
  noEffect?: boolean;
  /** It, or a cause of it, tells of a broken connection or of a wait that was given up. */
  interrupted?: boolean;
  /** It is the very error that `invoke` threw for the call with this id. */
  dependency?: string | undefined;
}
