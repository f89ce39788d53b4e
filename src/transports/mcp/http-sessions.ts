import { hash, randomUUID } from 'node:crypto';
import { inSession, type Owner, ownerOf } from '../../core/caller.js';
import type { Cancellation } from '../../core/cancellation.js';
import { isObject } from '../../core/json.js';
import { canElicit, includesInfo, type Link } from './client.js';
import { requestIdOf } from './plain-request.js';
import { Questions, type Send } from './questions.js';
import { followAnswers, followCancellation, relay, SESSION_HEADER } from './relay.js';
import type { McpExchange } from './scope.js';

export { SESSION_HEADER };

const ELICITS = '.elicits';
const MAX_LOG_READERS = 4096;
const MAX_SESSION_CHARS = 64;
/** What the protocol says to assume of a client that sends no header. */
const UNSTATED_REVISION = '2025-03-26';

/**
 * What we know of legacy clients over HTTP. A session id is random and stored nowhere: it tells that client's request
 * ids from those of others with the same token, and says whether it can elicit. So an idle session costs nothing, and
 * outlives a restart. A client that alters its id misstates only its own abilities.
 */
export class HttpSessions {
  readonly questions = new HttpQuestions();
  /** Oldest first. */
  readonly #logReaders = new Set<string>();

  /** Takes note of a message on its way to the SDK. */
  observe(exchange: McpExchange): void {
    const { message, response } = exchange;
    relay(exchange);
    if (!isObject(message)) return;
    const params = isObject(message.params) ? message.params : {};
    if (message.method === 'initialize') {
      response.setHeader(SESSION_HEADER, randomUUID() + (canElicit(params.capabilities) ? ELICITS : ''));
    }
    const reader = message.method === 'logging/setLevel' && readerOf(exchange);
    if (!reader) return;
    const marks = exchange.scope.runtime.shared?.logReaders;
    if (marks) return void marks.set(reader, includesInfo(params.level) ? Date.now() : undefined).catch(() => {});
    this.#logReaders.delete(reader);
    if (includesInfo(params.level)) this.#logReaders.add(reader);
    const [oldest] = this.#logReaders;
    if (oldest && this.#logReaders.size > MAX_LOG_READERS) this.#logReaders.delete(oldest);
  }

  linkFor(exchange: McpExchange): Link {
    const { headers } = exchange.request;
    const { shared } = exchange.scope.runtime;
    if (shared) followCancellation(exchange, requestIdOf(exchange.message), exchange.cancellation);
    return {
      offersTasks: true,
      legacyClient: () => ({
        revision: (headers['mcp-protocol-version'] as string | undefined) ?? UNSTATED_REVISION,
        elicits: (headers[SESSION_HEADER] as string | undefined)?.endsWith(ELICITS) ?? false,
        wantsInfo: shared
          ? shared.logReaders.get(readerOf(exchange) ?? '') !== undefined
          : this.#logReaders.size > 0 && this.#logReaders.has(readerOf(exchange) ?? ''),
      }),
      ask: (request, send, cancellation) => this.questions.ask(exchange, request, send, cancellation),
    };
  }
}

/** Tells an anonymous client from others by its MCP session. */
export function withSession(exchange: McpExchange): McpExchange {
  const { scope, request } = exchange;
  const session = scope.caller.anonymous && (request.headers[SESSION_HEADER] as string | undefined);
  if (!session) return exchange;
  return { ...exchange, scope: { ...scope, caller: inSession(scope.caller, hash('sha256', session, 'base64url')) } };
}

/** Questions whose answers may reach another server. */
class HttpQuestions {
  readonly #questions = new Questions();
  readonly #askedHere = new Set<unknown>();

  async ask(exchange: McpExchange, request: object, send: Send, cancellation?: Cancellation): Promise<unknown> {
    const owner = ownerOf(exchange.scope.caller);
    let id: unknown;
    const noteId: Send = (message) => {
      if ('id' in message) this.#askedHere.add((id = message.id));
      send(message);
    };
    const stopFollowing = followAnswers(exchange, (answer) => this.#questions.receive(owner, answer));
    try {
      return await this.#questions.ask(owner, request, noteId, cancellation);
    } finally {
      stopFollowing?.();
      this.#askedHere.delete(id);
    }
  }

  /** Returns false for a message that answers no question of this server's. */
  receive(owner: Owner, message: unknown): boolean {
    return isObject(message) && this.#askedHere.has(message.id) && this.#questions.receive(owner, message);
  }

  close(): void {
    this.#questions.close();
  }
}

function readerOf({ scope, request }: McpExchange): string | undefined {
  const session = request.headers[SESSION_HEADER] as string | undefined;
  return session && session.length <= MAX_SESSION_CHARS ? `${session}\n${ownerOf(scope.caller)}` : undefined;
}
