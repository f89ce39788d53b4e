import type { IncomingMessage } from 'node:http';
import type { Route, Visit } from './route.js';

const CHECK_EVERY_MS = 250;

/** A request that stays open only for change notifications. A running call is not one: it gets its answer. */
export function isListening(route: Route, { method, headers }: IncomingMessage): boolean {
  return route.path === '/mcp' && (method !== 'POST' || headers['mcp-method'] === 'subscriptions/listen');
}

/** Closes the response once its token is revoked or has expired. */
export function endWithToken({ runtime, request, response, cancellation }: Visit, token: string): void {
  const check = async (): Promise<void> => {
    if (response.writableEnded || cancellation.reason) return;
    try {
      await runtime.access.authenticate(token, 'mcp', request.socket.remoteAddress);
      timer.refresh();
    } catch {
      response.destroy();
    }
  };
  const timer = setTimeout(() => void check(), CHECK_EVERY_MS).unref();
}
