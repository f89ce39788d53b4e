import type { SpanSourceOptions } from './span-source.js';
import type { Tracing, TracingOptions } from './tracing.js';

export type Protocol = 'http/json' | 'http/protobuf';

/** Loads OpenTelemetry only where the environment asks for traces over OTLP. */
export async function openTracing(options: SpanSourceOptions & TracingOptions): Promise<Tracing | undefined> {
  const exporters = wordIn('OTEL_TRACES_EXPORTER')?.split(/\s*,\s*/);
  const endpoint = wordIn('OTEL_EXPORTER_OTLP_TRACES_ENDPOINT') ?? wordIn('OTEL_EXPORTER_OTLP_ENDPOINT');
  if (!(exporters || endpoint) || exporters?.includes('none') || wordIn('OTEL_SDK_DISABLED') === 'true')
    return undefined;

  // These variables are often set for a whole cluster, so one that does not suit us must not stop the start.
  const withoutTraces = (reason: string): undefined => {
    options.log({ level: 'warn', message: `No traces are sent: ${reason}` });
  };
  if (exporters && !exporters.includes('otlp')) return withoutTraces('OTEL_TRACES_EXPORTER must include "otlp".');
  if (endpoint !== undefined && !(/^https?:\/\//.test(endpoint) && URL.parse(endpoint) !== null))
    return withoutTraces('the OTLP endpoint must be a URL such as http://localhost:4318.');
  const protocol =
    wordIn('OTEL_EXPORTER_OTLP_TRACES_PROTOCOL') ?? wordIn('OTEL_EXPORTER_OTLP_PROTOCOL') ?? 'http/protobuf';
  if (protocol !== 'http/json' && protocol !== 'http/protobuf')
    return withoutTraces('set OTEL_EXPORTER_OTLP_PROTOCOL to http/json or http/protobuf, usually on port 4318.');

  const [{ Tracing }, { openSpanSource }] = await Promise.all([import('./tracing.js'), import('./span-source.js')]);
  return new Tracing(await openSpanSource(protocol, options), options);
}

function wordIn(variable: string): string | undefined {
  return process.env[variable]?.trim().toLowerCase() || undefined;
}
