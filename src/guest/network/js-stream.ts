import type { Socket } from 'node:net';
import { PassThrough } from 'node:stream';

/**
 * Node's handle for a stream that JavaScript supplies. A socket that has one in place of a TCP handle is an ordinary
 * socket to everything above it, TLS and HTTP/2 included.
 */
export interface JsStream {
  readBuffer(data: Buffer): void;
  emitEOF(): void;
  finishWrite(request: object, status: number): void;
  finishShutdown(request: object, status: number): void;
}

export type JsStreamClass = new () => JsStream;

/** Node does not export the class, but makes one whenever TLS runs over a plain stream. */
export function findJsStream(): JsStreamClass {
  const { createSecureContext, TLSSocket } = require('node:tls') as typeof import('node:tls');
  // The default context would parse every root certificate, which takes almost as long as starting Node.
  const secureContext = createSecureContext({ ca: [] });
  const sample = new TLSSocket(new PassThrough() as unknown as Socket, { secureContext });
  const found = (sample as unknown as { _handle: { _parent: object } })._handle._parent.constructor;
  sample.destroy();
  return found as JsStreamClass;
}

/** Uses the step by which Node itself moves a socket, plain or TLS, on to a name's next address. */
export function replaceHandle(socket: Socket, handle: JsStream): void {
  const internals = socket as unknown as Record<symbol, (handle: JsStream) => void> & {
    ssl?: unknown;
    _handle: unknown;
  };
  const { prototype } = (require('node:net') as typeof import('node:net')).Socket;
  const step = Object.getOwnPropertySymbols(prototype).find(({ description }) => description === 'kReinitializeHandle');
  if (!step) throw new Error(`Skillyard cannot tunnel connections on Node ${process.version}.`);
  internals[step]?.(handle);
  if ('ssl' in internals) internals.ssl = internals._handle;
}
