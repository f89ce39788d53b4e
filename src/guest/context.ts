import type { InitContext, SkillContext } from '../core/context.js';
import type { CallFacts, LoadParams } from '../core/messages.js';
import { encodeValue } from './encode-output.js';
import { CallFiles } from './files.js';
import type { HostLink } from './host-link.js';
import { createInvoke } from './invoke.js';
import { createLogger, type Print } from './printing.js';
import { SecretReads } from './secret-reads.js';

/** After this many reports, a call's progress is thinned out. */
const FREE_PROGRESS_REPORTS = 100;
const PROGRESS_EVERY_MS = 50;

const MAKERS = Symbol('makers');
type LazyName = 'secrets' | 'files' | 'signal';
interface Lazy {
  [MAKERS]: { [Name in LazyName]: () => SkillContext[Name] };
}

/**
 * Shared by all contexts for speed: getters written in an object literal make V8 store it as a slow dictionary. They
 * cannot be on a prototype, because `{ ...context }` would skip them.
 */
const LAZY_GETTERS = (['secrets', 'files', 'signal'] as const).map((name) => ({
  name,
  getter: {
    enumerable: true,
    configurable: true,
    get(this: Lazy): SkillContext[LazyName] {
      return this[MAKERS][name]();
    },
  },
}));

/** One running call. Its signal is made when it is first read, since that costs as much as the rest of a call. */
export class RunningCall {
  readonly id: number;
  ended = false;
  files: CallFiles | undefined;
  reads: SecretReads | undefined;
  #controller: AbortController | undefined;
  #reports = 0;
  #reportedAt = 0;

  constructor(id: number) {
    this.id = id;
  }

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  abort(timedOut: boolean): void {
    const reason = timedOut
      ? new DOMException('The call ran out of time.', 'TimeoutError')
      : new DOMException('The call was cancelled.', 'AbortError');
    (this.#controller ??= new AbortController()).abort(reason);
  }

  report({ link, params }: Surroundings, done: number, total?: number, message?: string): void {
    if (!Number.isFinite(done)) return;
    const now = performance.now();
    if (++this.#reports > FREE_PROGRESS_REPORTS && now - this.#reportedAt < PROGRESS_EVERY_MS && done !== total) return;
    this.#reportedAt = now;
    link.notify('progress', {
      call: this.id,
      done,
      ...(Number.isFinite(total) && { total }),
      ...(typeof message === 'string' && { message: message.slice(0, params.textLength) }),
    });
  }
}

export interface Surroundings {
  link: HostLink;
  params: LoadParams;
  print: Print;
  nextRef: () => string;
}

export function createInitContext({ link, params, print }: Surroundings, { secrets }: SecretReads): InitContext {
  return {
    logger: createLogger(print),
    cache: createCache(link, undefined),
    config: params.config,
    folders: params.folders,
    secrets,
  };
}

export function createContext(surroundings: Surroundings, call: RunningCall, facts: CallFacts): SkillContext {
  const { link, params, print } = surroundings;
  let invoke: SkillContext['invoke'] | undefined;
  const context: Omit<SkillContext, LazyName> & Lazy = {
    logger: createLogger(print),
    cache: createCache(link, call.id),
    config: params.config,
    folders: params.folders,
    callId: facts.callId,
    traceId: facts.traceId,
    userId: facts.userId,
    sessionId: facts.sessionId,
    idempotencyKey: facts.idempotencyKey,
    attempt: facts.attempt,
    caller: facts.caller,
    progress: (done, total, message) => call.report(surroundings, done, total, message),
    invoke: (id, input) => (invoke ??= createInvoke(link, call, params.openInvokes))(id, input),
    async emit(event, data = {}) {
      await link.request('emit', { call: call.id, event, data: encodeValue(data, 'data') ?? 'null' });
    },
    token: (audience) => link.request('token', { call: call.id, audience }),
    [MAKERS]: {
      secrets: () => (call.reads ??= new SecretReads(params.secrets, params.secrets)).secrets,
      files: () => (call.files ??= new CallFiles(link, call.id, surroundings.nextRef)).api,
      signal: () => call.signal,
    },
  };
  for (const { name, getter } of LAZY_GETTERS) Object.defineProperty(context, name, getter);
  return context as SkillContext & Lazy;
}

function createCache(link: HostLink, call: number | undefined): SkillContext['cache'] {
  return {
    async get(key) {
      const text = await link.request('cache.get', { call, key });
      return text === null ? undefined : JSON.parse(text);
    },
    async set(key, value, ttlSeconds) {
      const text = encodeValue(value, 'value');
      if (text === undefined) await link.request('cache.delete', { call, key });
      else await link.request('cache.set', { call, key, value: text, ttlSeconds });
    },
    async delete(key) {
      await link.request('cache.delete', { call, key });
    },
  };
}
