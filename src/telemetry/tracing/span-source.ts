import { setTimeout as delay } from 'node:timers/promises';
import { ROOT_CONTEXT, type SpanContext, SpanKind, trace } from '@opentelemetry/api';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace-base';
import type { ProjectParts } from '../../catalog/parts.js';
import { IdSource, traceIdOf } from '../../core/ids.js';
import type { Log } from '../../core/log.js';
import { Clock } from './clock.js';
import type { Protocol } from './open-tracing.js';
import { type Attributes, Span } from './span.js';

const KINDS = {
  internal: SpanKind.INTERNAL,
  server: SpanKind.SERVER,
  client: SpanKind.CLIENT,
  producer: SpanKind.PRODUCER,
};
/** The SDK's 2,048 would overflow in a burst of some 350 calls. */
const QUEUED_SPANS = 16_384;
/** A collector that is down must not hold up a command, or a shutdown, for the SDK's 10 s. */
const COMMAND_EXPORT_MS = 1000;
const CLOSE_MS = 3000;

export interface SpanStart {
  name: string;
  kind?: keyof typeof KINDS;
  attributes?: Attributes;
  /** Valid `traceparent`s. */
  parent: string | undefined;
  link?: string | undefined;
  /** For a span without a parent, so that the trace has the id that results and logs show. */
  traceId?: string;
}

export interface SpanSource {
  start(start: SpanStart): Span;
  close(): Promise<void>;
}

/** The provider is never registered, so a program that embeds Skillyard keeps its own. */
export async function openSpanSource(protocol: Protocol, { log, longLived }: ProjectParts): Promise<SpanSource> {
  const { env } = process;
  const { OTLPTraceExporter } = await (protocol === 'http/json'
    ? import('@opentelemetry/exporter-trace-otlp-http')
    : import('@opentelemetry/exporter-trace-otlp-proto'));
  const patient = longLived || env.OTEL_EXPORTER_OTLP_TIMEOUT || env.OTEL_EXPORTER_OTLP_TRACES_TIMEOUT;
  const exporter = reportingFailures(new OTLPTraceExporter(patient ? {} : { timeoutMillis: COMMAND_EXPORT_MS }), log);
  const clock = new Clock();
  const ids = new IdSource();
  let rootTraceId: string | undefined;
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ 'service.name': 'skillyard' }))
      .merge(detectResources({ detectors: [envDetector] })),
    idGenerator: { generateTraceId: () => rootTraceId ?? ids.traceId(undefined), generateSpanId: () => ids.spanId() },
    spanProcessors: [
      new BatchSpanProcessor(exporter, env.OTEL_BSP_MAX_QUEUE_SIZE ? {} : { maxQueueSize: QUEUED_SPANS }),
    ],
  });
  const tracer = provider.getTracer('skillyard');
  return {
    start({ name, kind = 'internal', attributes = {}, parent, link, traceId }) {
      rootTraceId = traceId;
      const context = parent ? trace.setSpanContext(ROOT_CONTEXT, contextOf(parent)) : ROOT_CONTEXT;
      const links = link ? [{ context: contextOf(link) }] : [];
      return new Span(tracer, clock, name, { kind: KINDS[kind], attributes, links }, context);
    },
    // A failure has been logged already.
    close: () => Promise.race([provider.shutdown().catch(() => {}), delay(CLOSE_MS, undefined, { ref: false })]),
  };
}

function contextOf(traceparent: string): SpanContext {
  const traceFlags = Number.parseInt(traceparent.slice(53), 16);
  return { traceId: traceIdOf(traceparent), spanId: traceparent.slice(36, 52), traceFlags, isRemote: true };
}

/** The SDK tells only its global logger, which is not ours to set. */
function reportingFailures(exporter: SpanExporter, log: Log): SpanExporter {
  let failing = false;
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        const { error } = result;
        if (error && !failing) {
          const cause = error.message || (error as NodeJS.ErrnoException).code;
          const advice = 'Check OTEL_EXPORTER_OTLP_ENDPOINT, _PROTOCOL and _HEADERS.';
          log({ level: 'warn', message: `Spans are being lost, since they cannot be sent (${cause}). ${advice}` });
        }
        failing = error !== undefined;
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}
