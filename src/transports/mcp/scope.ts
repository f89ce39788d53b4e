import type { IncomingMessage, ServerResponse } from 'node:http';
import type { ToolMode } from '../../config/settings/defaults.js';
import type { Caller } from '../../core/caller.js';
import type { Cancellation } from '../../core/cancellation.js';
import type { SharedFolder } from '../../files/shared-folder.js';
import type { Runtime } from '../../runtime/runtime.js';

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
  /** Over HTTP: where the client reaches this server, and so where links to files lead. */
  origin?: () => string;
  /** Over stdio: the folder that `--folder` shares with the client. */
  folder?: SharedFolder | undefined;
  /** The most that the client can read in one result. */
  maxResultBytes?: number;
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
