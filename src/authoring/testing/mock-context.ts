import { format } from 'node:util';
import type { Progress } from '../../core/call.js';
import type { SkillContext } from '../../core/context.js';
import type { LogLevel } from '../../core/log.js';
import { createMockFiles, type MockFile, type StoredFile } from './mock-files.js';

type Facts = 'userId' | 'sessionId' | 'traceId' | 'callId' | 'idempotencyKey' | 'attempt' | 'signal' | 'secrets';

export interface MockOptions<Config> extends Partial<Pick<SkillContext, Facts>> {
  caller?: Partial<SkillContext['caller']>;
  config?: Config;
  /** By name, the paths of folders that the test has made. */
  folders?: Record<string, string>;
  /** Entries to start with. */
  cache?: Record<string, unknown>;
  /** By id: an output, an `Error` to throw, or a function of the input. */
  dependencies?: Record<string, unknown>;
  /** By reference. */
  files?: Record<string, MockFile>;
}

/** What the code did with its context, in order. */
export interface Recorded {
  logs: { level: LogLevel; message: string }[];
  progress: Progress[];
  invocations: { id: string; input: unknown }[];
  events: { event: string; data: unknown }[];
  /** The audiences. */
  tokens: string[];
  cache: { action: 'get' | 'set' | 'delete'; key: string; value?: unknown; ttlSeconds?: number }[];
  files: StoredFile[];
}

export type MockSkillContext<Config = Record<string, unknown>> = SkillContext<Config> & { readonly recorded: Recorded };

/**
 * A whole `context` in memory, for any test runner.
 *
 * @example
 * const context = createMockSkillContext({ secrets: { API_KEY: 'key' }, dependencies: { geocode: { lat: 1 } } });
 * await execute({ city: 'Oslo' }, context);
 * assert.equal(context.recorded.invocations.length, 1);
 */
export function createMockSkillContext<Config = Record<string, unknown>>(
  options: MockOptions<Config> = {},
): MockSkillContext<Config> {
  const recorded: Recorded = { logs: [], progress: [], invocations: [], events: [], tokens: [], cache: [], files: [] };
  const { dependencies = {} } = options;
  const logAt =
    (level: LogLevel) =>
    (...parts: unknown[]): void =>
      void recorded.logs.push({ level, message: format(...parts) });
  return {
    recorded,
    userId: options.userId ?? 'test-user',
    sessionId: options.sessionId,
    traceId: options.traceId ?? '1'.padStart(32, '0'),
    callId: options.callId ?? 'test-call',
    idempotencyKey: options.idempotencyKey,
    attempt: options.attempt ?? 1,
    caller: { roles: [], door: 'library', ...options.caller },
    signal: options.signal ?? new AbortController().signal,
    config: options.config ?? ({} as Config),
    folders: Object.freeze({ ...options.folders }),
    secrets: Object.freeze({ ...options.secrets }),
    logger: { debug: logAt('debug'), info: logAt('info'), warn: logAt('warn'), error: logAt('error') },
    cache: createMockCache(options.cache ?? {}, recorded.cache),
    files: createMockFiles(options.files ?? {}, recorded.files),
    progress(done, total, message) {
      recorded.progress.push({
        done,
        ...(total !== undefined && { total }),
        ...(message !== undefined && { message }),
      });
    },
    async invoke<Output>(id: string, input: object = {}): Promise<Output> {
      recorded.invocations.push({ id, input: asSent(input) });
      const name = [id, id.replace(/@.*/, '')].find((each) => Object.hasOwn(dependencies, each));
      if (name === undefined) {
        const message = `Nothing answers for "${id}". Give it under "dependencies" to createMockSkillContext.`;
        throw Object.assign(new Error(message), { code: 'FORBIDDEN', retryable: false });
      }
      const given = dependencies[name];
      const answer: unknown = typeof given === 'function' ? await given(asSent(input)) : given;
      if (answer instanceof Error) throw answer;
      return asSent(answer ?? null) as Output;
    },
    async emit(event, data = {}) {
      recorded.events.push({ event, data: asSent(data) });
    },
    async token(audience) {
      recorded.tokens.push(audience);
      return `test-token-for-${audience}`;
    },
  };
}

function createMockCache(given: Record<string, unknown>, uses: Recorded['cache']): SkillContext['cache'] {
  const entries = new Map(Object.entries(given).map(([key, value]) => [key, { value, until: Infinity }]));
  return {
    async get<Value>(key: string) {
      uses.push({ action: 'get', key });
      const entry = entries.get(key);
      return entry && Date.now() < entry.until ? (asSent(entry.value) as Value) : undefined;
    },
    async set(key, value, ttlSeconds) {
      if (ttlSeconds !== undefined && !(typeof ttlSeconds === 'number' && ttlSeconds >= 0))
        throw new TypeError('ttlSeconds must be a number of seconds from 0 up. Leave it out for no expiry.');
      uses.push({ action: 'set', key, value: asSent(value), ...(ttlSeconds !== undefined && { ttlSeconds }) });
      entries.set(key, { value: asSent(value), until: Date.now() + (ttlSeconds ?? Infinity) * 1000 });
    },
    async delete(key) {
      uses.push({ action: 'delete', key });
      entries.delete(key);
    },
  };
}

/** Values cross the sandbox as JSON, so code must not count on sharing an object, or on a Date staying one. */
function asSent(value: unknown): unknown {
  const json: string | undefined = JSON.stringify(value);
  return json === undefined ? undefined : JSON.parse(json);
}
