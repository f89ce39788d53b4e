import { setTimeout as delay } from 'node:timers/promises';
import { ROOT_CONTEXT, type SpanContext, SpanKind, trace } from '@opentelemetry/api';
import type { Log } from '../../core/log.js';
import { IdSource, traceIdOf } from '../../core/ids.js';
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from '../../vendor/opentelemetry.js';
import { Clock } from './clock.js';
import type { Protocol } from './open-tracing.js';
import { OtlpExporter } from './otlp-exporter.js';
import { type Attributes, Span } from './span.js';

const KINDS = {
  internal: SpanKind.INTERNAL,
  server: SpanKind.SERVER,
  client: SpanKind.CLIENT,
  producer: SpanKind.PRODUCER,
};
/** The SDK's 2,048 would overflow in a burst of some 350 calls. */
const QUEUED_SPANS = 16_384;
const EXPORT_MS = 10_000;
/** A collector that is down must not hold up a command, or a shutdown, for that long. */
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

export interface SpanSourceOptions {
  log: Log;
  longLived: boolean;
}

/** The provider is never registered, so a program that embeds Skillyard keeps its own. */
export async function openSpanSource(protocol: Protocol, { log, longLived }: SpanSourceOptions): Promise<SpanSource> {
  const { env } = process;
  const exporter = new OtlpExporter(protocol, longLived ? EXPORT_MS : COMMAND_EXPORT_MS, log);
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
