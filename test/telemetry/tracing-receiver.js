import { buffer } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { startMock } from '../support/mock-server.js';

export const TRACE_ID = '0af7651916cd43dd8448eb211c80319c';
export const CALLER_SPAN = 'b7ad6b7169203331';
export const TRACEPARENT = `00-${TRACE_ID}-${CALLER_SPAN}-01`;

/** An OTLP/HTTP receiver. `requests` fills with all that is posted, and `spans` with what came as JSON. */
export async function startReceiver() {
  const requests = [];
  const spans = [];
  const { url } = await startMock(async (request, response) => {
    const body = await buffer(request);
    requests.push({ url: request.url, headers: request.headers, body });
    if (request.headers['content-type'] !== 'application/json') return response.end();
    for (const { resource, scopeSpans } of JSON.parse(body).resourceSpans) {
      for (const span of scopeSpans.flatMap((scope) => scope.spans))
        spans.push({ ...span, attributes: plain(span.attributes), resource: plain(resource.attributes) });
    }
    response.end('{}');
  });
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_BSP_SCHEDULE_DELAY: '20',
  };
  return { requests, spans, env };
}

export function setEnv(env) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

/** The names of the spans under `parentId` and of all below them, indented, in the order of their starts. */
export function outline(spans, parentId, indent = '') {
  return spans
    .filter(({ parentSpanId }) => parentSpanId === parentId)
    .sort((a, b) => Number(BigInt(a.startTimeUnixNano) - BigInt(b.startTimeUnixNano)))
    .flatMap(({ name, spanId, attributes }) => [
      `${indent}${name}${attributes['error.type'] ? ` ! ${attributes['error.type']}` : ''}`,
      ...outline(spans, spanId, `${indent}  `),
    ]);
}

/** The names from a span up to the first ancestor that was not received, and then that one's id. */
export function ancestry(spans, span) {
  const parent = spans.find(({ spanId }) => spanId === span.parentSpanId);
  return [span.name, ...(parent ? ancestry(spans, parent) : [span.parentSpanId])];
}

function plain(attributes) {
  return Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
}
