import type { InitContext, SkillContext } from '../skill/context.js';
import type { CallFacts, LoadParams } from '../skill/messages.js';
import type { HostLink } from './host-link.js';
import { createLogger, type Print } from './printing.js';

/** After this many reports, a call's progress is thinned out. */
const FREE_PROGRESS_REPORTS = 100;
const PROGRESS_EVERY_MS = 50;

/** One running call. Its signal is made when it is first read, since that costs as much as the rest of a call. */
export class RunningCall {
  readonly id: number;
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

  report(link: HostLink, done: number, total?: number, message?: string): void {
    if (!Number.isFinite(done)) return;
    const now = performance.now();
    if (++this.#reports > FREE_PROGRESS_REPORTS && now - this.#reportedAt < PROGRESS_EVERY_MS && done !== total) return;
    this.#reportedAt = now;
    link.notify('progress', {
      call: this.id,
      done,
      ...(Number.isFinite(total) && { total }),
      ...(typeof message === 'string' && { message: message.slice(0, 1000) }),
    });
  }
}

export interface Surroundings {
  link: HostLink;
  config: LoadParams['config'];
  print: Print;
}

export function createInitContext({ link, config, print }: Surroundings): InitContext {
  return { logger: createLogger(print), cache: createCache(link, undefined), config };
}

export function createContext(
  { link, config, print }: Surroundings,
  call: RunningCall,
  facts: CallFacts,
): SkillContext {
  return {
    logger: createLogger(print),
    cache: createCache(link, call.id),
    config,
    callId: facts.callId,
    traceId: facts.traceId,
    userId: facts.userId,
    sessionId: facts.sessionId,
    idempotencyKey: facts.idempotencyKey,
    attempt: facts.attempt,
    caller: facts.caller,
    progress: (done, total, message) => call.report(link, done, total, message),
    get signal() {
      return call.signal;
    },
  };
}

function createCache(link: HostLink, call: number | undefined): SkillContext['cache'] {
  return {
    async get(key) {
      const text = await link.request('cache.get', { call, key });
      return text === null ? undefined : JSON.parse(text);
    },
    async set(key, value, ttlSeconds) {
      const text: string | undefined = JSON.stringify(value);
      if (text === undefined) await link.request('cache.delete', { call, key });
      else await link.request('cache.set', { call, key, value: text, ttlSeconds });
    },
    async delete(key) {
      await link.request('cache.delete', { call, key });
    },
  };
}
