import { AsyncLocalStorage } from 'node:async_hooks';
import type { Socket } from 'node:net';
import { constants } from 'node:os';
import type * as Messages from '../../core/network-messages.js';
import { DirectSocket } from './direct-socket.js';
import type { TcpHandle } from './handover.js';
import type { HostLink } from './host-link.js';
import type { JsStream } from './js-stream.js';

// The guest imports no values from the host; the types keep these equal to the host's.
const CHUNK_BYTES: typeof Messages.CHUNK_BYTES = 65_536;
const WINDOW_CHUNKS: typeof Messages.WINDOW_CHUNKS = 8;
const NOTHING = Buffer.alloc(0);

interface Outgoing {
  /** Left out for the end of the stream. */
  data?: Buffer;
  finish: (status: number) => void;
}

/** The guest's end of one connection: it does for a socket what a TCP handle would, through the host or a socket of its own. */
export class TunnelHandle {
  readonly socket: Socket;
  /** Runs a function in the async context of the code that connected, as a real socket's events do. */
  readonly inContext = AsyncLocalStorage.snapshot();
  /** The call that wrote last. */
  call: number | undefined;
  readonly #id: number;
  readonly #host: HostLink;
  readonly #stream: JsStream;
  readonly #incoming: (Buffer | 'end' | Error)[] = [];
  readonly #outgoing: Outgoing[] = [];
  #direct: DirectSocket | undefined;
  #writing = false;
  #credit = 0;
  #reading = false;
  #failure: Error | undefined;
  #closed = false;

  constructor(id: number, socket: Socket, stream: JsStream, host: HostLink, onClose: () => void) {
    this.#id = id;
    this.socket = socket;
    this.#stream = stream;
    this.#host = host;
    this.call = host.currentCall();
    Object.assign(stream, {
      isClosing: () => this.#closed,
      onreadstart: () => this.#setReading(true),
      onreadstop: () => this.#setReading(false),
      onwrite: (request: object, buffers: Buffer[]) =>
        this.#enqueue({ data: join(buffers), finish: (status) => stream.finishWrite(request, status) }),
      onshutdown: (request: object) => this.#enqueue({ finish: (status) => stream.finishShutdown(request, status) }),
      close: (done?: () => void) => {
        onClose();
        this.#close(done);
      },
    });
  }

  get failed(): boolean {
    return this.#failure !== undefined;
  }

  onConnected(address: string | undefined, port: number, tcp?: TcpHandle): void {
    if (tcp) this.#direct = new DirectSocket(this.#id, tcp, this.#host, (data) => this.#stream.readBuffer(data));
    this.#direct?.setReading(this.#reading);
    const family = address?.includes(':') ? 'IPv6' : 'IPv4';
    const answer = (facts: object) => (out: object) => Object.assign(out, facts) && 0;
    Object.assign(this.#stream, {
      getpeername: answer({ address, family, port }),
      getsockname: answer({ address: family === 'IPv6' ? '::' : '0.0.0.0', family, port: 0 }),
    });
    this.#credit = WINDOW_CHUNKS;
    this.#send();
  }

  onAck(): void {
    this.#credit++;
    this.#send();
  }

  onIncoming(item: Buffer | 'end'): void {
    this.#incoming.push(item);
    this.#deliver();
  }

  /** Like a kernel, hands over the data that came first, unless a write runs into the failure. */
  onFailure(error: Error): void {
    this.#failure = error;
    if (this.#incoming.length === 0 || this.#outgoing.length > 0) this.socket.destroy(error);
    else this.#incoming.push(error);
  }

  #setReading(reading: boolean): number {
    this.#reading = reading;
    this.#direct?.setReading(reading);
    if (reading && this.#incoming.length > 0) setImmediate(() => this.#deliver());
    return 0;
  }

  #deliver(): void {
    while (this.#reading && !this.#closed) {
      const item = this.#incoming.shift();
      if (item === undefined) return;
      if (item === 'end') this.#stream.emitEOF();
      else if (item instanceof Error) this.socket.destroy(item);
      else {
        this.#host.notify('net.ack', { id: this.#id });
        this.#stream.readBuffer(item);
      }
    }
  }

  #enqueue(item: Outgoing): number {
    if (this.#closed) return -constants.errno.EPIPE;
    this.#outgoing.push(item);
    if (this.#failure) setImmediate(() => this.socket.destroy(this.#failure));
    else this.#send();
    return 0;
  }

  #send(): void {
    for (let item = this.#outgoing[0]; item && this.#credit > 0 && !this.#writing; item = this.#outgoing[0]) {
      if (!item.data) this.#host.notify('net.end', { id: this.#id });
      else if (item.data.length > 0 && this.#direct) {
        this.#writing = !this.#direct.write(item.data, this.call, this.#onWritten);
        item.data = NOTHING;
        continue;
      } else if (item.data.length > 0) {
        this.#credit--;
        this.#host.notify('net.data', {
          id: this.#id,
          data: item.data.toString('base64', 0, CHUNK_BYTES),
          call: this.call,
        });
        item.data = item.data.subarray(CHUNK_BYTES);
        continue;
      }
      this.#outgoing.shift();
      // Node expects a request to finish after the call that made it has returned.
      setImmediate(item.finish, 0);
    }
  }

  readonly #onWritten = (): void => {
    this.#writing = false;
    this.#send();
  };

  #close(done: (() => void) | undefined): void {
    if (!this.#closed) this.#host.notify('net.close', { id: this.#id });
    this.#closed = true;
    this.#direct?.close();
    this.#incoming.length = 0;
    for (const { finish } of this.#outgoing.splice(0)) setImmediate(finish, -constants.errno.ECANCELED);
    if (done) setImmediate(done);
  }
}

/** Node has copied these already. */
function join(buffers: Buffer[]): Buffer {
  return buffers.length === 1 ? (buffers[0] as Buffer) : Buffer.concat(buffers);
}
