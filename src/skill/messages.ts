import type { SkillContext } from './context.js';
import type { Json, JsonObject } from './json.js';
import type { LogLevel } from './log.js';

// The channel between host and guest: JSON-RPC 2.0, one message a line, with numbers for ids.
// A `call` field holds the id of the `call` request that the message belongs to.
// Notifications named `net.*` go both ways, and belong to the network tunnel.

/** What the host asks of a guest. A failure is an error whose `data` is a `Thrown`. */
export interface HostRequests {
  /** Imports the code and runs `onInit`. */
  load: { params: LoadParams; result: null };
  call: { params: CallParams; result: { output: Json; ms: number } };
  /** Runs `onDestroy`. */
  destroy: { params: Record<string, never>; result: null };
}

export interface HostNotifications {
  abort: { call: number; timedOut: boolean };
}

/** What a guest asks of the host. Cached values travel as JSON text. */
export interface GuestRequests {
  'cache.get': { params: { call?: number; key: string }; result: string | null };
  'cache.set': { params: { call?: number; key: string; value: string; ttlSeconds?: number }; result: null };
  'cache.delete': { params: { call?: number; key: string }; result: null };
}

export interface GuestNotifications {
  ready: Record<string, never>;
  /** Answers `confirm`, before any of the skill's code sees the call. */
  began: { call: number };
  /** Answers `abort`, and so shows that the event loop turns. */
  aborted: { call: number };
  log: { call?: number; level: LogLevel; message: string };
  progress: { call: number; done: number; total?: number; message?: string };
  /** The share of the heap limit in use, when it has changed. */
  heap: { share: number };
  /** The guest's last words. It began no call after `lastCall`. */
  exiting: { lastCall: number; status: number; thrown?: Thrown };
}

export interface LoadParams {
  root: string;
  entry: string;
  config: JsonObject;
  /** Whether calls may overlap in this process. */
  shared: boolean;
  heapBytes: number;
  outputBytes: number;
  frameBytes: number;
}

export type CallFacts = Pick<
  SkillContext,
  'callId' | 'traceId' | 'userId' | 'sessionId' | 'idempotencyKey' | 'attempt' | 'caller'
>;

export interface CallParams {
  facts: CallFacts;
  /** Asks for `began`. */
  confirm: boolean;
  input: Json;
}

/** An error of the skill's code, as the guest describes it. */
export interface Thrown {
  kind: 'error' | 'invalid-input' | 'invalid-output' | 'too-large' | 'network-denied' | 'out-of-memory';
  message: string;
  /** With paths relative to the skill. */
  stack?: string;
  retryable?: boolean;
  noEffect?: boolean;
}
