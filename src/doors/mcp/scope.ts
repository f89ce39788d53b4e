import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Runtime } from '../../runtime.js';
import type { Caller } from '../../skill/caller.js';
import type { Cancellation } from '../../skill/cancellation.js';
import type { ToolMode } from '../../skill/settings/mcp.js';

/** On whose behalf an MCP request is served. */
export interface Scope {
  runtime: Runtime;
  caller: Caller;
  /** Narrows the list of tools. */
  tags?: readonly string[] | undefined;
  /** In place of the setting `mcp.tools`. */
  tools?: ToolMode | undefined;
  /** From the transport. One in the request's `_meta` wins. */
  traceparent?: string | undefined;
}

/** One authenticated HTTP request to `/mcp`. */
export interface McpExchange {
  scope: Scope;
  request: IncomingMessage;
  response: ServerResponse;
  /** Fires when the connection drops. */
  cancellation: Cancellation;
  /** The parsed body, where there is one and it is JSON. */
  message?: unknown;
}
