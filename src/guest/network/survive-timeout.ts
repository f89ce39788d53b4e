import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';

const SILENCE = Symbol('silence');

/**
 * A connection that timed out may have been idle in a pool, where nothing listens for its failure. Whoever waits on it
 * still gets the error; only the crash that an unheard `error` event would cause is held back.
 */
export function surviveTimeout(socket: Socket, timeout: Error): void {
  // Clients such as pg answer the socket's events with errors of their own.
  const emit = socket.emit.bind(socket) as EventEmitter['emit'];
  socket.emit = (event: string | symbol, ...args: unknown[]): boolean => {
    if (event === 'close') Reflect.deleteProperty(socket, 'emit');
    try {
      return emit(event, ...args);
    } catch {
      return true;
    }
  };
  Object.defineProperty(timeout, SILENCE, { value: true });
}

/** Clients such as `http2` pass the timeout on in a later tick. */
export function ignoreUncaughtTimeouts(): void {
  const emitter: EventEmitter = process;
  const emit = emitter.emit.bind(process);
  emitter.emit = (event, ...args: unknown[]) =>
    (event === 'uncaughtException' && args[0] instanceof Error && SILENCE in args[0]) || emit(event, ...args);
}
