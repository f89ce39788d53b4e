import type { WebSocket } from 'ws';
import { isObject, type JsonObject } from '../../../../core/json.js';
import type { Log } from '../../../../core/log.js';
import { endWhenSilent } from '../end-when-silent.js';
import { parseObject } from '../platform-request.js';
import { type DingtalkApi, MESSAGE_TOPIC } from './api.js';

type Handle = (payload: JsonObject) => Promise<void>;

const OPTIONS = { handshakeTimeout: 10_000, maxPayload: 1024 * 1024 };
const HEARTBEAT_MS = 30_000;

/** DingTalk warns before it closes a connection. The next one opens at once, and the old one serves to its end. */
export async function holdStream(api: DingtalkApi, handle: Handle, log: Log, signal: AbortSignal): Promise<void> {
  const [{ WebSocket }, { OutboundAgent }] = await Promise.all([import('ws'), import('../../../../egress/connect.js')]);
  const sockets = new Set<WebSocket>();
  const closeAll = (): void => sockets.forEach((socket) => socket.terminate());
  signal.addEventListener('abort', closeAll);
  try {
    while (!signal.aborted) {
      const address = await api.streamAddress();
      if (signal.aborted) return;
      const socket = new WebSocket(address, { ...OPTIONS, agent: new OutboundAgent().forScheme(address) });
      socket.once('close', () => sockets.delete(socket));
      sockets.add(socket);
      await serve(socket, handle, log);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    signal.removeEventListener('abort', closeAll);
    closeAll();
  }
}

/** Resolves on the warning, and rejects where the connection ends without one. */
function serve(socket: WebSocket, handle: Handle, log: Log): Promise<void> {
  return new Promise((resolve, reject) => {
    socket.on('error', reject).on('close', () => reject(new Error('DingTalk closed the connection.')));
    socket.once('open', () => {
      log({ level: 'info', message: 'Connected to DingTalk.' });
      endWhenSilent(socket, HEARTBEAT_MS);
    });
    socket.on('message', (bytes: Buffer) => {
      const { headers, data } = parseObject(bytes.toString());
      if (!isObject(headers) || typeof data !== 'string') return;
      const acknowledge = (answer: string): void => {
        const { messageId } = headers;
        socket.send(
          JSON.stringify({
            code: 200,
            message: 'OK',
            headers: { messageId, contentType: 'application/json' },
            data: answer,
          }),
        );
      };
      if (headers.topic === 'disconnect') resolve();
      else if (headers.topic === 'ping') acknowledge(data);
      else if (headers.topic === MESSAGE_TOPIC) {
        handle(parseObject(data)).then(
          () => acknowledge('{"response":null}'),
          (error: Error) =>
            log({ level: 'error', message: `A message from DingTalk was not stored: ${error.message}` }),
        );
      }
    });
  });
}
