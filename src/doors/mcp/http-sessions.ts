import { randomUUID } from 'node:crypto';
import { isObject } from '../../skill/json.js';
import { canElicit, includesInfo, type Link } from './client.js';
import { Questions } from './questions.js';
import type { McpExchange } from './scope.js';

export const SESSION_HEADER = 'mcp-session-id';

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
  readonly questions = new Questions();
  /** Oldest first. */
  readonly #logReaders = new Set<string>();

  /** Takes note of a message on its way to the SDK. */
  observe(exchange: McpExchange): void {
    const { message, response } = exchange;
    if (!isObject(message)) return;
    const params = isObject(message.params) ? message.params : {};
    if (message.method === 'initialize') {
      response.setHeader(SESSION_HEADER, randomUUID() + (canElicit(params.capabilities) ? ELICITS : ''));
    }
    const reader = message.method === 'logging/setLevel' && readerOf(exchange);
    if (!reader) return;
    this.#logReaders.delete(reader);
    if (includesInfo(params.level)) this.#logReaders.add(reader);
    const [oldest] = this.#logReaders;
    if (oldest && this.#logReaders.size > MAX_LOG_READERS) this.#logReaders.delete(oldest);
  }

  linkFor(exchange: McpExchange): Link {
    const { headers } = exchange.request;
    return {
      offersTasks: true,
      legacyClient: () => ({
        revision: (headers['mcp-protocol-version'] as string | undefined) ?? UNSTATED_REVISION,
        elicits: (headers[SESSION_HEADER] as string | undefined)?.endsWith(ELICITS) ?? false,
        wantsInfo: this.#logReaders.size > 0 && this.#logReaders.has(readerOf(exchange) ?? ''),
      }),
      ask: (request, send, cancellation) => this.questions.ask(exchange.scope.caller.id, request, send, cancellation),
    };
  }
}

function readerOf({ scope, request }: McpExchange): string | undefined {
  const session = request.headers[SESSION_HEADER] as string | undefined;
  return session && session.length <= MAX_SESSION_CHARS ? `${session}\n${scope.caller.id}` : undefined;
}
