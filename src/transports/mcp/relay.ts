import { hash } from 'node:crypto';
import { ownerOf } from '../../core/caller.js';
import type { Cancellation } from '../../core/cancellation.js';
import { isObject } from '../../core/json.js';
import { cancelledId } from './plain-request.js';
import type { RequestId } from './protocol.js';
import type { McpExchange } from './scope.js';

export const SESSION_HEADER = 'mcp-session-id';

/** An answer to our question is a small form. Anything much longer is not worth every node's time. */
const MAX_ANSWER_CHARS = 65_536;
const MAX_BATCH = 100;

// A legacy client cancels and answers in requests of their own, which a balancer may hand to any server of a cluster.

/** Forwards a message to the other servers, since one of them may hold the request that it refers to. */
export function relay(exchange: McpExchange): void {
  const { message, scope } = exchange;
  const notices = scope.runtime.shared?.notices;
  if (!notices) return;
  for (const part of Array.isArray(message) ? message.slice(0, MAX_BATCH) : [message]) {
    const topic = cancelTopic(exchange, cancelledId(part));
    if (topic) notices.tell(topic);
  }
  if (isObject(message) && !('method' in message) && JSON.stringify(message).length <= MAX_ANSWER_CHARS)
    notices.tell(answerTopic(exchange), message);
}

/** Until the response ends, lets a cancellation that reaches another server cancel this request. */
export function followCancellation(exchange: McpExchange, id: RequestId | undefined, own?: Cancellation): void {
  const notices = exchange.scope.runtime.shared?.notices;
  const topic = notices && cancelTopic(exchange, id);
  if (!topic || !own || exchange.cancellation.reason) return;
  // One listener for each request of a batch.
  exchange.response.setMaxListeners(0).once(
    'close',
    notices.listen(topic, () => own.cancel('cancelled')),
  );
}

/** Hears this caller's answers that reach other servers. Returns the function that stops that. */
export function followAnswers(exchange: McpExchange, listener: (answer: unknown) => void): (() => void) | undefined {
  return exchange.scope.runtime.shared?.notices.listen(answerTopic(exchange), listener);
}

function cancelTopic({ scope, request }: McpExchange, id: RequestId | undefined): string | undefined {
  const session = request.headers[SESSION_HEADER];
  if (!session || id === undefined) return undefined;
  return `mcp-cancel:${hash('sha256', JSON.stringify([ownerOf(scope.caller), session, id]), 'base64url')}`;
}

function answerTopic({ scope }: McpExchange): string {
  return `mcp-answer:${ownerOf(scope.caller)}`;
}
