import {
  type Context,
  ROOT_CONTEXT,
  type Span as SdkSpan,
  type SpanContext,
  type SpanOptions,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import type { Clock } from './clock.js';

/** Those that are undefined are left out. */
export type Attributes = Record<string, string | number | boolean | undefined>;

/** An open span. Its children name it outright, so no call pays for tracking an async context. */
export class Span {
  readonly #tracer: Tracer;
  readonly #clock: Clock;
  readonly #span: SdkSpan;

  constructor(tracer: Tracer, clock: Clock, name: string, options: SpanOptions, parent: Context) {
    this.#tracer = tracer;
    this.#clock = clock;
    this.#span = tracer.startSpan(name, { ...options, startTime: clock.now() }, parent);
  }

  get traceparent(): string {
    return traceparentOf(this.#span.spanContext());
  }

  get sampled(): boolean {
    return this.#span.isRecording();
  }

  child(name: string, attributes: Attributes = {}): Span {
    return new Span(this.#tracer, this.#clock, name, { attributes }, trace.setSpan(ROOT_CONTEXT, this.#span));
  }

  set(attributes: Attributes): void {
    this.#span.setAttributes(attributes);
  }

  fail(type: string, message = type): void {
    this.#span.setAttribute('error.type', type).setStatus({ code: SpanStatusCode.ERROR, message });
  }

  end(errorType?: string): void {
    if (errorType !== undefined) this.fail(errorType);
    this.#span.end(this.#clock.now());
  }
}

export function traceparentOf({ traceId, spanId, traceFlags }: SpanContext): string {
  return `00-${traceId}-${spanId}-0${traceFlags & 1}`;
}
