import { WebSocket } from 'ws';
import type { JsonObject } from '../../../../core/json.js';
import { OutboundAgent } from '../../../../egress/connect.js';
import { endWhenSilent } from '../end-when-silent.js';
import { parseObject } from '../platform-request.js';

const SILENCE_MS = 15_000;
const CLOSE_MS = 1000;
const MAX_FRAME_BYTES = 1024 * 1024;

/** `acknowledge` says whether the connection still took it. */
export type OnEnvelope = (envelope: JsonObject, acknowledge: (payload?: object) => Promise<boolean>) => Promise<void>;

/** One Socket Mode connection. */
export class SocketLink {
  /** Resolves when Slack asks for a replacement or `close` is done, and rejects if the connection is lost first. */
  readonly spent: Promise<void>;
  readonly closed: Promise<void>;
  readonly #socket: WebSocket;
  readonly #answering = new Set<Promise<void>>();
  #closing = false;

  /** `onEnvelope` must not reject. */
  constructor(url: string, onEnvelope: OnEnvelope, onOpen: () => void) {
    const agent = new OutboundAgent().forScheme(url);
    const socket = new WebSocket(url, { agent, handshakeTimeout: SILENCE_MS, maxPayload: MAX_FRAME_BYTES });
    this.#socket = socket;
    this.closed = new Promise((resolve) => socket.once('close', () => resolve()));
    this.spent = new Promise((resolve, reject) => {
      const lose = (cause: string): void =>
        this.#closing ? resolve() : reject(new Error(`the connection to Slack was lost (${cause})`));
      // The error's own words may quote the address, which holds a ticket.
      socket.on('error', (error: NodeJS.ErrnoException) => lose(error.code ?? 'failed handshake'));
      socket.on('close', (code) => lose(`code ${code}`));
      socket.on('message', (data: Buffer) => {
        const frame = parseObject(data.toString());
        if (frame.type !== 'disconnect') this.#answer(frame, onEnvelope);
        else if (frame.reason === 'link_disabled') reject(new Error("Socket Mode is off in the Slack app's settings"));
        else resolve();
      });
    });
    socket.once('open', () => endWhenSilent(socket, SILENCE_MS)).once('open', onOpen);
  }

  /** Takes nothing new, and lets what it has taken be acknowledged. */
  async close(): Promise<void> {
    this.#closing = true;
    await Promise.all(this.#answering);
    this.#socket.close(1000);
    const timer = setTimeout(() => this.#socket.terminate(), CLOSE_MS);
    await this.closed;
    clearTimeout(timer);
  }

  #answer(envelope: JsonObject, onEnvelope: OnEnvelope): void {
    const { envelope_id } = envelope;
    if (typeof envelope_id !== 'string' || this.#closing) return;
    const acknowledge = (payload?: object): Promise<boolean> =>
      new Promise((resolve) => this.#socket.send(JSON.stringify({ envelope_id, payload }), (error) => resolve(!error)));
    const answering = onEnvelope(envelope, acknowledge).finally(() => this.#answering.delete(answering));
    this.#answering.add(answering);
  }
}
