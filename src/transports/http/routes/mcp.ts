import { TOOL_MODES, type ToolMode } from '../../../config/settings/defaults.js';
import { type Field, TAGS } from '../../../core/operation.js';
import { readMessage } from '../body.js';
import { publicOrigin } from '../challenge.js';
import type { Exchange, Route } from '../route.js';

const TOOLS: Field = {
  type: 'string',
  enum: TOOL_MODES,
  description: 'Lists a tool for each skill, a few tools that find and call skills, or whichever suits their number.',
};
const ENDPOINT = { path: '/mcp', door: 'mcp', query: { tags: TAGS, tools: TOOLS }, answers: { 200: 'Mcp' } } as const;

export const MCP_ROUTES: Route[] = [
  {
    ...ENDPOINT,
    method: 'POST',
    operation: 'sendMcpMessage',
    summary: 'Send an MCP message',
    // The SDK words the refusal of a body that is not JSON.
    handle: async (exchange) => serve(exchange, await readMessage(exchange, () => undefined)),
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
  const scope = {
    runtime,
    caller,
    tags: query.tags as string[] | undefined,
    tools: query.tools as ToolMode | undefined,
    traceparent,
    origin: () => publicOrigin(request, runtime.settings),
  };
  return mcp.serve({ scope, request, response, cancellation, message });
}
