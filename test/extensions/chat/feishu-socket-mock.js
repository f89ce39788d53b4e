// Feishu's gateway for long connections, added to the mock of its API.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { WebSocket, WebSocketServer } from 'ws';
import { APP } from './feishu-mock.js';

export const SDK_MODULES = fileURLToPath(new URL('../../optional/feishu/node_modules', import.meta.url));
export const hasSdk = existsSync(SDK_MODULES);

// The ids have 64 bits, but small ones look the same on the wire, and the SDK turns off support for large ones.
const FRAME = `
  syntax = "proto2";
  message Header { required string key = 1; required string value = 2; }
  message Frame {
    required uint32 SeqID = 1; required uint32 LogID = 2; required int32 service = 3; required int32 method = 4;
    repeated Header headers = 5; optional bytes payload = 8;
  }`;
const CLIENT_CONFIG = { PingInterval: 120, ReconnectCount: -1, ReconnectInterval: 0.05, ReconnectNonce: 0 };

export function addGateway(mock) {
  const Frame = createRequire(`${SDK_MODULES}/`)('protobufjs').parse(FRAME).root.lookupType('Frame');
  const encode = (method, headers, payload) =>
    Frame.encode({
      SeqID: 1,
      LogID: 1,
      service: 1,
      method,
      headers: Object.entries(headers).map(([key, value]) => ({ key, value })),
      payload: Buffer.from(JSON.stringify(payload)),
    }).finish();
  const waiting = new Map();
  // A connection counts from its first ping: the SDK misses a frame that comes with the handshake.
  let newest;
  const sockets = new WebSocketServer({ server: mock.server }).on('connection', (socket) => {
    socket.on('error', () => {});
    socket.on('message', (bytes) => {
      const frame = Frame.decode(bytes);
      const headers = Object.fromEntries(frame.headers.map(({ key, value }) => [key, value]));
      if (headers.type === 'ping') {
        newest = socket;
        return socket.send(encode(0, { type: 'pong' }, CLIENT_CONFIG));
      }
      const { code, data } = JSON.parse(Buffer.from(frame.payload).toString());
      waiting.get(headers.message_id)?.({ status: code, body: data && JSON.parse(Buffer.from(data, 'base64')) });
    });
  });
  mock.routes['POST /callback/ws/endpoint'] = (raw) => {
    const { AppID, AppSecret } = JSON.parse(raw);
    if (AppID !== APP.app_id || AppSecret !== APP.app_secret) return [200, { code: 514, msg: 'auth failed', data: {} }];
    const URL = `${mock.url.replace('http', 'ws')}/ws?fpid=1&device_id=1&service_id=1`;
    return [200, { code: 0, data: { URL, ClientConfig: CLIENT_CONFIG } }];
  };
  return {
    connections: () => sockets.clients.size,
    newest: () => (newest?.readyState === WebSocket.OPEN ? newest : undefined),
    drop: () => sockets.clients.forEach((socket) => socket.terminate()),
    /** Gives the acknowledgement. */
    push: (payload) =>
      new Promise((resolve) => {
        const message_id = randomUUID();
        waiting.set(message_id, resolve);
        newest.send(encode(1, { type: 'event', message_id, sum: '1', seq: '0' }, payload));
      }),
  };
}
