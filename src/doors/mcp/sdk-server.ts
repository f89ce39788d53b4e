import { ProtocolError, ProtocolErrorCode, Server } from '@modelcontextprotocol/server';
import type { Cancellation } from '../../skill/cancellation.js';
import { callTool } from './call-tool.js';
import { isCursor, listTools } from './list-tools.js';
import { CAPABILITIES, type Era, type RequestId, SERVER_INFO } from './protocol.js';
import type { Scope } from './scope.js';

/** The transports own cancellation, because the SDK's signal does not tell a lost connection from a wish to stop. */
export type CancellationOf = (id: RequestId) => Cancellation | undefined;

/** Skillyard as the SDK serves it. Importing this file loads the SDK. */
export function createSdkServer(scope: Scope, era: Era, cancellationOf: CancellationOf): Server {
  const server = new Server(SERVER_INFO, { capabilities: CAPABILITIES });
  server.setRequestHandler('tools/list', ({ params }) => {
    if (params?.cursor && !isCursor(params.cursor)) {
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'Unknown cursor. List the tools again without one.');
    }
    return listTools(scope, params?.cursor);
  });
  server.setRequestHandler('tools/call', ({ params }, { mcpReq }) =>
    callTool(scope, {
      params,
      era,
      cancellation: cancellationOf(mcpReq.id),
      // Progress for a client that has gone is of no use to anyone.
      notify: (notification) => void mcpReq.notify(notification).catch(() => {}),
    }),
  );
  return server;
}
