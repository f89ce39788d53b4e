import type { Json } from '../../../core/json.js';
import type { RemoteServer } from '../../../core/mcp-tool.js';
import type { Skill } from '../../../core/skill.js';
import type { MockNetwork } from '../../../egress/mock-network.js';
import { Client } from '../client.js';
import type { Channel, Connection, Receiver } from '../connection.js';
import { Endpoint } from './endpoint.js';
import { SseChannel } from './sse-channel.js';
import { StreamableChannel } from './streamable-channel.js';

export interface RemoteOptions {
  mockNetwork: MockNetwork | undefined;
  /** Stops the handshake, and has no effect after it. */
  signal: AbortSignal;
  onLog?: (data: Json | undefined) => void;
}

/** Opens a session with a remote server, whose secrets are filled in. */
export async function openRemote(skill: Skill, server: RemoteServer, options: RemoteOptions): Promise<Connection> {
  const open = async (connect: (endpoint: Endpoint, receiver: Receiver) => Channel): Promise<Connection> => {
    const endpoint = new Endpoint(skill, server, options.mockNetwork);
    const client = new Client((receiver) => connect(endpoint, receiver), options.onLog);
    const handshake = new AbortController();
    const stop = (): void => handshake.abort(options.signal.reason);
    options.signal.addEventListener('abort', stop);
    try {
      options.signal.throwIfAborted();
      await client.open(handshake.signal);
      return client;
    } catch (error) {
      await client.close();
      throw error;
    } finally {
      options.signal.removeEventListener('abort', stop);
    }
  };
  const openSse = (): Promise<Connection> => open((...parts) => new SseChannel(...parts));
  if (server.transport === 'sse') return openSse();
  let streamable: StreamableChannel | undefined;
  try {
    return await open((...parts) => (streamable = new StreamableChannel(...parts)));
  } catch (error) {
    if (![400, 404, 405].includes(streamable?.refusedWith ?? 0)) throw error;
    // An address that refuses a POST may be one for SSE.
    return openSse().catch((second: unknown) => Promise.reject(streamable?.refusedWith === 400 ? error : second));
  }
}
