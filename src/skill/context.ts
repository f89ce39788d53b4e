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
  /** Aborts on timeout or cancellation. */
  readonly signal: AbortSignal;
  callId: string;
  traceId: string;
  userId: string;
  sessionId: string | undefined;
  idempotencyKey: string | undefined;
  /** Counts from 1. */
  attempt: number;
  caller: { roles: readonly string[]; door: string };
  progress(done: number, total?: number, message?: string): void;
}

/** The argument of `onInit`. It has no caller, so its cache is its own unless the manifest says `cache: shared`. */
export type InitContext<Config = Record<string, unknown>> = Pick<SkillContext<Config>, 'logger' | 'cache' | 'config'>;
