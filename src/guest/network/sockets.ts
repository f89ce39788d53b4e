import { Socket } from 'node:net';
import type { HostNetworkMessages } from '../../core/network-messages.js';
import { receiveSockets, type TcpHandle } from './handover.js';
import { type HostLink, MAX_HOST_LENGTH, toError } from './host-link.js';
import { findJsStream, type JsStreamClass, replaceHandle } from './js-stream.js';
import { ignoreUncaughtTimeouts, surviveTimeout } from './survive-timeout.js';
import { TunnelHandle } from './tunnel-handle.js';
import { unsupported } from './unsupported.js';

interface ConnectOptions {
  host?: string | null | undefined;
  port?: unknown;
  path?: string | null | undefined;
}

/** Every TCP and TLS client connects through `Socket.prototype.connect`. Returns the receiver of the host's messages. */
export function tunnelSockets(host: HostLink): (method: string, params: { id: number }) => void {
  const open = new Map<number, { handle: TunnelHandle; port: number }>();
  const handles = new WeakMap<Socket, TunnelHandle>();
  let JsStream: JsStreamClass | undefined;
  let nextSocket: ReturnType<typeof receiveSockets> | undefined;

  Socket.prototype.connect = function connect(this: Socket, ...args: unknown[]): Socket {
    const { options, listener } = readArguments(args);
    if (listener) this.once('connect', listener);
    // TLS over a socket that is still connecting follows that socket.
    if (parentOf(this)?.connecting) return this;
    if (options.path) {
      process.nextTick(() => this.destroy(unsupported('connect to a Unix socket', 'Connect to a host and port.')));
      return setConnecting(this, true);
    }
    const port = readPort(options.port);
    if (!JsStream) {
      JsStream = findJsStream();
      noteWriters(handles, host);
      ignoreUncaughtTimeouts();
    }
    const id = host.nextId();
    const stream = new JsStream();
    const handle = new TunnelHandle(id, this, stream, host, () => open.delete(id));
    // Node swaps `write` for one that fails once the peer has ended, and a socket may connect again.
    if (Object.hasOwn(this, 'write')) Reflect.deleteProperty(this, 'write');
    replaceHandle(this, stream);
    open.set(id, { handle, port });
    handles.set(this, handle);
    const name = String(options.host || 'localhost').slice(0, MAX_HOST_LENGTH);
    host.notify('net.connect', { id, host: name, port, call: handle.call });
    return setConnecting(this, true);
  };

  function receive(method: string, params: { id: number }, tcp?: TcpHandle): void {
    const found = open.get(params.id);
    if (!found || found.handle.failed) return tcp?.close();
    const { handle, port } = found;
    const { socket } = handle;
    if (method === 'net.data')
      handle.onIncoming(Buffer.from((params as HostNetworkMessages['net.data']).data, 'base64'));
    else if (method === 'net.ack') handle.onAck();
    else if (method === 'net.end') handle.onIncoming('end');
    else if (method === 'net.connected') {
      setConnecting(socket, false);
      handle.onConnected((params as HostNetworkMessages['net.connected']).address, port, tcp);
      handle.inContext(() => {
        socket.emit('connect');
        socket.emit('ready');
        if (!socket.isPaused()) socket.read(0);
      });
    } else if (method === 'net.closed') {
      const { error, silent } = params as HostNetworkMessages['net.closed'];
      const failure = toError(error, { syscall: socket.connecting ? 'connect' : 'read', port });
      if (silent) surviveTimeout(socket, failure);
      handle.inContext(() => handle.onFailure(failure));
    }
  }

  return (method, params) => {
    if (!(params as HostNetworkMessages['net.connected']).direct) return receive(method, params);
    (nextSocket ??= receiveSockets())((tcp) => {
      if (tcp) receive(method, params, tcp);
      else host.notify('net.ended', { id: params.id, code: 'EMFILE' });
    });
  };
}

/** `(options)`, `(path)` or `(port, host?)`, each with an optional listener. `net.connect` passes them as an array. */
function readArguments(given: unknown[]): { options: ConnectOptions; listener: (() => void) | undefined } {
  const args: unknown[] = Array.isArray(given[0]) ? given[0] : given;
  const [first, second] = args;
  const listener = args.findLast((arg) => typeof arg === 'function') as (() => void) | undefined;
  if (typeof first === 'object' && first !== null) return { options: first, listener };
  if (typeof first === 'string' && Number.isNaN(Number(first))) return { options: { path: first }, listener };
  return { options: { port: first, host: typeof second === 'string' ? second : undefined }, listener };
}

function readPort(given: unknown): number {
  const port = typeof given === 'string' && given.trim() ? Number(given) : given;
  if (typeof port === 'number' && Number.isInteger(port) && port >= 0 && port <= 65_535) return port;
  const error = new RangeError(`A port must be a whole number from 0 to 65535. Received ${String(given)}.`);
  throw Object.assign(error, { code: 'ERR_SOCKET_BAD_PORT' });
}

/** A pooled connection outlives the call that opened it, and only a write shows which call uses it now. */
function noteWriters(handles: WeakMap<Socket, TunnelHandle>, host: HostLink): void {
  for (const name of ['_write', '_writev'] as const) {
    const write = Reflect.get(Socket.prototype, name) as (...args: unknown[]) => void;
    Socket.prototype[name] = function (this: Socket, ...args: unknown[]): void {
      const handle = handles.get(parentOf(this) ?? this);
      if (handle) handle.call = host.currentCall();
      write.apply(this, args);
    };
  }
}

/** The plain socket under one that was upgraded to TLS. */
function parentOf(socket: Socket): Socket | null {
  return (socket as Socket & { _parent: Socket | null })._parent;
}

function setConnecting(socket: Socket, connecting: boolean): Socket {
  return Object.assign(socket, { connecting });
}
