import { setImmediate } from 'node:timers/promises';
import { parseJSONRPCMessage, type Server, type Transport } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { Link } from './client.js';
import type { PlainRequest } from './plain-request.js';
import type { Era } from './protocol.js';
import type { Scope } from './scope.js';
import { type CancellationOf, createSdkServer } from './sdk-server.js';

export interface StdioSdkOptions {
  /** The request that decided between the legacy and modern protocols before the SDK was loaded. */
  opening: PlainRequest | undefined;
  link: Link;
  cancellationOf: CancellationOf;
  onEra: (era: Era) => void;
  send: (message: object) => void;
}

export interface StdioSdk {
  /** Returns false for what is not a JSON-RPC message. */
  deliver(message: unknown): boolean;
  notifyListChanged(): void;
  close(): Promise<void>;
}

const CATCH_UP_ID = 'skillyard/catch-up';

/** The SDK's side of a stdio connection, which may join when the connection is well under way. */
export function startStdioSdk(scope: Scope, { opening, link, cancellationOf, onEra, send }: StdioSdkOptions): StdioSdk {
  const onerror = (error: Error): void => scope.runtime.log({ level: 'warn', message: `MCP: ${error.message}` });
  const transport: Transport = {
    start: async () => {},
    close: async () => {},
    send: async (message) => {
      if (!('id' in message && message.id === CATCH_UP_ID)) send(message);
    },
  };
  let server: Server | undefined;
  const handle = serveStdio(
    ({ era }) => {
      onEra(era);
      const mcp = createSdkServer(scope, era, link, cancellationOf);
      server = mcp.server;
      return mcp;
    },
    { transport, onerror },
  );
  const deliver = (message: unknown): boolean => {
    try {
      transport.onmessage?.(parseJSONRPCMessage(message));
      return true;
    } catch {
      return false;
    }
  };
  // A modern request's envelope fixes the era whatever its method, and `ping` runs nothing.
  const method = opening?.era === 'legacy' ? 'initialize' : 'ping';
  if (opening) deliver({ jsonrpc: '2.0', id: CATCH_UP_ID, method, params: opening.params });
  return {
    deliver,
    notifyListChanged: () => void server?.sendToolListChanged().catch(onerror),
    async close() {
      // The SDK processes messages in microtasks.
      await setImmediate();
      await handle.close();
    },
  };
}
