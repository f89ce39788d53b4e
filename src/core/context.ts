import type { Readable, Writable } from 'node:stream';
import type { ChatOrigin } from './caller.js';
import type { FileInfo } from './file-ref.js';

/** The second argument of a skill's `execute`. */
export interface SkillContext<Config = Record<string, unknown>> {
  logger: Record<'debug' | 'info' | 'warn' | 'error', (message: unknown, ...more: unknown[]) => void>;
  /** Private to this code, config and caller, unless the manifest says `cache: shared`. Values are JSON. */
  cache: {
    get<Value = unknown>(key: string): Promise<Value | undefined>;
    set(key: string, value: unknown, ttlSeconds?: number): Promise<void>;
    delete(key: string): Promise<void>;
  };
  config: Config;
  /** Those that `required_secrets` names. */
  secrets: Readonly<Record<string, string>>;
  /** The path of each of `filesystem.folders` by name, and of `data` and `scratch` if the manifest asks for them. */
  folders: Readonly<Record<string, string>>;
  /** Aborts on timeout or cancellation. */
  readonly signal: AbortSignal;
  callId: string;
  traceId: string;
  userId: string;
  sessionId: string | undefined;
  idempotencyKey: string | undefined;
  /** Counts from 1. */
  attempt: number;
  caller: { roles: readonly string[]; door: string; tenant?: string | undefined; chat?: ChatOrigin | undefined };
  progress(done: number, total?: number, message?: string): void;
  /** Calls one of `dependencies` as the same caller. Gives its output, or throws with its code, message and details. */
  invoke<Output = unknown>(id: string, input?: object): Promise<Output>;
  /** Once this call has succeeded, starts the skills whose `triggers` name the event. */
  emit(event: string, data?: object): Promise<void>;
  /** A short-lived signed JWT that names caller, skill and call. */
  token(audience: string): Promise<string>;
  /** The caller's files. A stream lasts until its call ends. */
  readonly files: {
    open(ref: string): Readable;
    /** `ref` names the file once the stream has ended. */
    create(options?: { name?: string; type?: string }): Writable & { readonly ref: string };
    describe(ref: string): Promise<FileInfo>;
  };
}

/** The argument of `onInit`. It has no caller, so it gets no user's secrets, and every caller can read what it caches. */
export type InitContext<Config = Record<string, unknown>> = Pick<
  SkillContext<Config>,
  'logger' | 'cache' | 'config' | 'secrets' | 'folders'
>;
