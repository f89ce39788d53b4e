import { GEN_AI, MCP } from '../../telemetry/tracing/conventions.js';
import type { Tracing } from '../../telemetry/tracing/tracing.js';
import type { Link } from './client.js';
import { type Era, MODERN_REVISION, type Result } from './protocol.js';
import { isSearchTool } from './search-tools.js';

const METHOD = 'tools/call';
const MAX_NAME_CHARS = 200;

interface TracedRequest {
  name: string;
  era: Era;
  link: Link;
  fromMeta: string | undefined;
  fromTransport: string | undefined;
}

/** Serves one `tools/call` in a span. `_meta` names its parent, and the transport's trace is then only linked. */
export function traceTool(
  tracing: Tracing,
  { name, era, link, fromMeta, fromTransport }: TracedRequest,
  serve: (traceparent: string) => Promise<Result>,
): Promise<Result> {
  const parent = fromMeta ?? fromTransport;
  const start = {
    name: isSearchTool(name) ? `${METHOD} ${name}` : tracing.nameFor(METHOD, name),
    kind: 'server' as const,
    parent,
    link: parent === fromTransport ? undefined : fromTransport,
    // `gen_ai.operation.name` is on the call's own span alone, or each tool call would count twice.
    attributes: {
      [MCP.method]: METHOD,
      [MCP.revision]: era === 'modern' ? MODERN_REVISION : link.legacyClient().revision,
      [GEN_AI.toolName]: name.slice(0, MAX_NAME_CHARS),
    },
  };
  return tracing.within(start, async (span) => {
    const result = await serve(span.traceparent);
    if ('isError' in result && result.isError) span.fail('tool_error');
    return result;
  });
}
