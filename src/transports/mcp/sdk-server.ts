import {
  type CallToolResult,
  type JSONRPCMessage,
  McpServer,
  ProtocolError,
  ResourceTemplate,
} from '@modelcontextprotocol/server';
import { SkillsExtension } from '@modelcontextprotocol/server/ext/skills';
import { TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import type { Cancellation } from '../../core/cancellation.js';
import { callTool, resumeTool, type ToolCall } from './call-tool.js';
import { type Link, modernClient } from './client.js';
import { readFileResource } from './file-resource.js';
import { listTools } from './list-tools.js';
import { mirroredSchema } from './param-headers.js';
import {
  CLIENT_CAPABILITIES,
  capabilitiesOf,
  type Era,
  INVALID_PARAMS,
  type RequestId,
  SERVER_INFO,
} from './protocol.js';
import { openState } from './request-state.js';
import type { Scope } from './scope.js';
import { offerServers } from './server-offers.js';
import { createSkillSource } from './skill-source.js';
import { createTaskStore } from './tasks.js';

/**
 * The transports handle cancellation, because the SDK's signal cannot tell a lost connection from a request to cancel.
 */
export type CancellationOf = (id: RequestId) => Cancellation | undefined;

/** Skillyard as the SDK serves it. Importing this file loads the SDK. */
export function createSdkServer(scope: Scope, era: Era, link: Link, cancellationOf: CancellationOf): McpServer {
  const skills = new SkillsExtension({
    source: createSkillSource(scope),
    onWarning: ({ path, message }) => scope.runtime.log({ level: 'warn', message: `MCP: ${path}: ${message}` }),
  });
  // Only HTTP offers tasks, and there a server lives for one request, whose capabilities these are.
  const tasks = createTaskStore(scope, () => modernClient({ [CLIENT_CAPABILITIES]: server.getClientCapabilities() }));
  const { prompts, ...capabilities } = capabilitiesOf(scope);
  const mcp: McpServer = new McpServer(SERVER_INFO, {
    capabilities,
    extensions: link.offersTasks && era === 'modern' ? [skills, new TasksExtension(tasks)] : [skills],
  });
  const { server } = mcp;
  // The SDK checks `Mcp-Param-*` headers against this, and knows no tool that was not registered with it.
  mcp.toolInputSchemaJson = (name) => mirroredSchema(scope, name);
  mcp.registerResource(
    'file',
    new ResourceTemplate('skillyard-file:{id}', { list: undefined }),
    { description: 'A file that a skill returned to you.' },
    (uri) => readFileResource(scope, uri.href),
  );
  if (prompts) {
    server.registerCapabilities({ prompts });
    offerServers(server, scope, cancellationOf);
  }
  server.setRequestHandler('tools/list', async ({ params }) => {
    await scope.runtime.skills.whenRead();
    return listTools(scope, params?.cursor);
  });
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    const call: ToolCall = {
      params: { ...params, _meta: { ...params._meta, ...mcpReq.envelope } },
      era,
      link,
      cancellation: cancellationOf(mcpReq.id),
      // A message for a client that has gone is of no use to anyone.
      send: (message) =>
        void server.transport?.send(message as JSONRPCMessage, { relatedRequestId: mcpReq.id }).catch(() => {}),
    };
    const sealed = era === 'modern' ? mcpReq.requestState<string>() : undefined;
    if (sealed === undefined) return (await callTool(scope, call)) as CallToolResult;
    const state = openState(scope, call.params, sealed);
    if (!state)
      throw new ProtocolError(INVALID_PARAMS, 'This requestState is not for this call. Call again without it.');
    return (await resumeTool(scope, call, state, mcpReq.inputResponses)) as CallToolResult;
  });
  return mcp;
}
