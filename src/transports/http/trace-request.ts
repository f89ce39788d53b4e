import type { Tracing } from '../../telemetry/tracing/tracing.js';
import type { CallerRoute, Exchange, Reply } from './route.js';

/** Serves a request in a span, which the route then finds as the request's `traceparent`. */
export function traceRequest(tracing: Tracing, route: CallerRoute, exchange: Exchange): Promise<Reply | void> {
  const { method, path } = route;
  const { headers } = exchange.request;
  const attributes = { 'http.request.method': method, 'http.route': path };
  const parent = headers.traceparent as string | undefined;
  return tracing.within({ name: `${method} ${path}`, kind: 'server', attributes, parent }, async (span) => {
    headers.traceparent = span.traceparent;
    const reply = await route.handle(exchange);
    const status = reply ? reply.status : exchange.response.statusCode;
    span.set({ 'http.response.status_code': status });
    if (status >= 500) span.fail(String(status));
    return reply;
  });
}
