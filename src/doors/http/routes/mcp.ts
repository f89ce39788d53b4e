import { parseMessage } from '../../mcp/message.js';
import { readBytes } from '../body.js';
import { TAGS, tagsOf } from '../fields.js';
import type { Exchange, Route } from '../route.js';

const ENDPOINT = { path: '/mcp', door: 'mcp', query: { tags: TAGS }, answers: { 200: 'Mcp' } } as const;

export const MCP_ROUTES: Route[] = [
  {
    ...ENDPOINT,
    method: 'POST',
    operation: 'sendMcpMessage',
    summary: 'Send an MCP message',
    handle: async (exchange) => serve(exchange, parseOrNothing(await readBytes(exchange))),
  },
  {
    ...ENDPOINT,
    method: 'GET',
    operation: 'listenToMcp',
    summary: 'Hear of changes to the list of tools (MCP 2025-11-25 and before)',
    handle: (exchange) => serve(exchange, undefined),
  },
];

function serve(exchange: Exchange, message: unknown): Promise<void> | void {
  const { runtime, mcp, request, response, cancellation, caller, query } = exchange;
  const traceparent = request.headers.traceparent as string | undefined;
  const scope = { runtime, caller, tags: tagsOf(query), traceparent };
  return mcp.serve({ scope, request, response, cancellation, message });
}

/** The SDK words the refusal of a body that is not JSON. */
function parseOrNothing(bytes: Buffer): unknown {
  try {
    return parseMessage(bytes);
  } catch {
    return undefined;
  }
}
