import { isSpanContextValid, trace } from '@opentelemetry/api';
import type { Settings } from '../../config/settings.js';
import type { Releases } from '../../catalog/releases/releases.js';
import type { Call } from '../../core/call.js';
import type { Caller } from '../../core/caller.js';
import { asSkillError } from '../../core/errors.js';
import { validTraceparent } from '../../core/ids.js';
import type { CallResult } from '../../core/result.js';
import { CallTrace } from './call-trace.js';
import { GEN_AI } from './conventions.js';
import { type Span, traceparentOf } from './span.js';
import type { SpanSource, SpanStart } from './span-source.js';

const MAX_ID_CHARS = 256;

export interface TracingOptions {
  settings: () => Settings;
  releases: Releases;
}

/** Makes the spans of a project. It exists only where the environment asks for traces. */
export class Tracing {
  readonly #spans: SpanSource;
  readonly #options: TracingOptions;
  /** The running calls that are sampled, by id. */
  readonly #traces = new Map<string, CallTrace>();

  constructor(spans: SpanSource, options: TracingOptions) {
    this.#spans = spans;
    this.#options = options;
  }

  /** The span in which a program that embeds Skillyard makes its call, if it has OpenTelemetry set up. */
  activeParent({ door }: Caller): string | undefined {
    const active = door === 'library' ? trace.getActiveSpan()?.spanContext() : undefined;
    return active && isSpanContextValid(active) ? traceparentOf(active) : undefined;
  }

  /** Runs `work` in a span of a door or of the model. `parent` and `link` may be as a client sent them. */
  async within<Value>(start: SpanStart, work: (span: Span) => Promise<Value>): Promise<Value> {
    const span = this.#spans.start({
      ...start,
      parent: validTraceparent(start.parent),
      link: validTraceparent(start.link),
    });
    try {
      return await work(span);
    } catch (error) {
      span.fail(asSkillError(error).code);
      throw error;
    } finally {
      span.end();
    }
  }

  /** Backends index spans by name, so a name that a caller made up is left out of it. */
  nameFor(operation: string, skillId: string): string {
    return this.#options.releases.get(skillId) ? `${operation} ${skillId}` : operation;
  }

  start(call: Call): void {
    const { id, skillId, caller, lineage, mode } = call;
    const operation = mode === 'queued' ? 'submit' : 'execute_tool';
    const span = this.#spans.start({
      name: this.nameFor(operation, skillId),
      kind: mode === 'queued' ? 'producer' : 'internal',
      parent: call.traceparent,
      traceId: call.traceId,
      attributes: {
        [GEN_AI.operation]: mode === 'queued' ? undefined : operation,
        [GEN_AI.toolName]: skillId,
        [GEN_AI.toolType]: 'function',
        [GEN_AI.toolCallId]: asId(call.toolCallId),
        [GEN_AI.conversationId]: asId(call.sessionId),
        'skillyard.call.id': id,
        'skillyard.door': caller.door,
        'skillyard.step': lineage?.step,
      },
    });
    call.traceparent = span.traceparent;
    if (!span.sampled) return;
    const invokerId = lineage?.chain.length ? lineage.parentId : undefined;
    const secrets = invokerId === undefined ? [] : this.#traces.get(invokerId)?.secrets;
    // Without its invoker's secrets, what a nested call was given cannot be masked.
    const showsPayloads = this.#options.settings().telemetry.payloads && secrets;
    this.#traces.set(id, new CallTrace(call, span, showsPayloads ? [...secrets] : undefined));
  }

  of({ id }: Call): CallTrace | undefined {
    return this.#traces.get(id);
  }

  /** An async call that was accepted has no result yet. */
  end(call: Call, result: CallResult | undefined): void {
    this.of(call)?.end(result);
    this.#traces.delete(call.id);
  }

  close(): Promise<void> {
    return this.#spans.close();
  }
}

/** The path has yet to check these. */
function asId(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value.slice(0, MAX_ID_CHARS) : undefined;
}
