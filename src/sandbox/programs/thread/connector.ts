import { errnoName, syscall } from '../../launcher/kernel.js';
import { close } from '../descriptors.js';
import type { Endpoint, Route } from '../messages.js';
import { encodeEndpoint } from '../socket-address.js';
import { AF, LEVEL, SOCK } from '../socket-constants.js';
import type { Host } from './handlers.js';
import { POLL, type Poller } from './poller.js';
import { allowIPv4, endpointOf, getOption, type HeldSocket, isBlocking, startConnect } from './socket-io.js';
import { errno, type StoppedCall } from './stopped-call.js';

const F_DUPFD_CLOEXEC = 1030;
const SO_ERROR = 4;
const SHUT_RDWR = 2;
const MAX_WAITING = 512;
const RELAY_BACKLOG = 8;

/** Connects a program's TCP sockets where it has been decided that they may go. It never waits for the network. */
export class Connector {
  readonly #poller: Poller;
  readonly #host: Host;
  readonly #timeoutMs: number;
  /** Each descriptor that it waits on, with the function that closes it. */
  readonly #waiting = new Map<number, () => void>();

  constructor(poller: Poller, host: Host, timeoutMs: number) {
    this.#poller = poller;
    this.#host = host;
    this.#timeoutMs = timeoutMs;
  }

  /** Answers the call as the kernel would have. The caller may close its descriptor afterwards. */
  connect(call: StoppedCall, socket: HeldSocket, to: Endpoint, route: Extract<Route, 'direct' | 'relay'>): void {
    if (this.#waiting.size >= MAX_WAITING) throw errno('EMFILE');
    const blocking = isBlocking(socket.descriptor);
    const connected =
      route === 'relay'
        ? this.#connectToHost(socket, to)
        : startConnect(socket.descriptor, encodeEndpoint(to, socket.family));
    if (connected) call.succeed();
    else if (blocking) this.#answerOnceConnected(call, socket);
    else call.fail('EINPROGRESS');
  }

  close(): void {
    for (const stop of this.#waiting.values()) stop();
  }

  #answerOnceConnected(call: StoppedCall, socket: HeldSocket): void {
    const copy = syscall('fcntl', socket.descriptor, F_DUPFD_CLOEXEC, 0);
    this.#wait(copy, POLL.OUT, (ready) =>
      call.attempt(() => {
        if (!ready) {
          syscall('shutdown', copy, SHUT_RDWR);
          return call.fail('ETIMEDOUT');
        }
        const error = getOption(copy, LEVEL.SOCKET, SO_ERROR).readInt32LE(0);
        if (error === 0) call.succeed();
        else call.fail(errnoName(error));
      }),
    );
  }

  /** Over TCP, so that the program's socket stays the one that it has, with every option that it may yet set. */
  #connectToHost(socket: HeldSocket, to: Endpoint): boolean {
    const listener = syscall('socket', AF.INET, SOCK.STREAM | SOCK.CLOEXEC | SOCK.NONBLOCK, 0);
    try {
      const anyPort = encodeEndpoint({ address: '127.0.0.1', port: 0 }, AF.INET);
      syscall('bind', listener, anyPort, anyPort.length);
      syscall('listen', listener, RELAY_BACKLOG);
      allowIPv4(socket);
      const connected = startConnect(
        socket.descriptor,
        encodeEndpoint(endpointOf(listener, 'getsockname'), socket.family),
      );
      const client = endpointOf(socket.descriptor, 'getsockname');
      this.#wait(listener, POLL.IN, () => this.#accept(listener, client, to));
      return connected;
    } catch (error) {
      close(listener);
      throw error;
    }
  }

  /** Any process of the machine could have connected too, and must not get what the host serves to this one. */
  #accept(listener: number, client: Endpoint, to: Endpoint): void {
    let descriptor: number | undefined;
    try {
      descriptor = syscall('accept4', listener, 0, 0, SOCK.CLOEXEC | SOCK.NONBLOCK);
      const { address, port } = endpointOf(descriptor, 'getpeername');
      if (address === client.address && port === client.port)
        return this.#host.report({ type: 'relayed', to, descriptor });
    } catch {
      // Closing the listener resets the program's connection.
    }
    if (descriptor !== undefined) close(descriptor);
  }

  /** Closes the descriptor after `onDone`. */
  #wait(descriptor: number, events: number, onDone: (ready: boolean) => void): void {
    const stop = (): void => {
      cancel();
      this.#waiting.delete(descriptor);
      this.#poller.forget(descriptor);
      close(descriptor);
    };
    const finish = (ready: boolean): void => {
      onDone(ready);
      stop();
    };
    const cancel = this.#poller.after(this.#timeoutMs, () => finish(false));
    this.#poller.watch(descriptor, events, () => finish(true));
    this.#waiting.set(descriptor, stop);
  }
}
