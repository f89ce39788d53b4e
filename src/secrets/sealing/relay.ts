import { readFile } from 'node:fs/promises';
import { Agent, createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { TLSSocket } from 'node:tls';
import { canonicalHost, formatHost, splitPort } from '../../config/host-pattern.js';
import type { SealTarget } from '../../core/seal.js';
import { LOCALHOST_NAMES } from '../../egress/allowlist.js';
import type { Authority } from '../../egress/authority.js';
import { startTls } from '../../egress/connect.js';
import { codeOf } from '../../egress/network-error.js';
import { forward, MAX_HEADER_BYTES } from './exchange.js';
import { Filler } from './filler.js';
import type { Scrubber } from './scrubber.js';
import type { SealedSecret } from './sealed-secret.js';
import { WHY, type Why } from './why.js';

const TLS_HANDSHAKE = 0x16;

export interface RelayOptions {
  target: SealTarget;
  /** Those that are sealed to the target. */
  secrets: readonly SealedSecret[];
  scrubber: Scrubber;
  authority: Authority;
  /** Notes why something did not work, for the call that may fail of it. */
  onFault(message: string): void;
}

/** Gives every request the same connection, and never makes another. */
class OneConnection extends Agent {
  #socket: Duplex | undefined;

  constructor(socket: Duplex) {
    // What a mock network gives in place of a socket cannot be kept.
    super({ keepAlive: socket instanceof Socket, maxSockets: 1 });
    this.#socket = socket;
  }

  override createConnection(_: unknown, done?: (error: Error | null, stream: Duplex) => void): Duplex | undefined {
    const socket = this.#socket;
    this.#socket = undefined;
    if (socket && !socket.destroyed) return socket;
    done?.(new Error('The connection has closed.'), undefined as never);
    return undefined;
  }
}

/**
 * Stands between a sandbox and one sealed host, for one connection. Each end closes with the other, so the code meets
 * the same resets and timeouts as it would without it.
 */
export class Relay {
  readonly #near: Duplex;
  readonly #far: Duplex;
  readonly #options: RelayOptions;
  readonly #closed = new AbortController();
  /** What is verified and sent as `Host`. */
  #name: string;
  /** The `Host` header that was last found to be that name. */
  #checkedHost: string | undefined;
  #secure = false;
  /** `near`, or the TLS over it. */
  #client: Duplex;
  #agent: Agent | undefined;
  #response: ServerResponse | undefined;
  readonly #spokeFirst = (): void => this.#break(WHY.protocol);

  constructor(near: Duplex, far: Duplex, options: RelayOptions) {
    this.#near = this.#client = near;
    this.#far = far;
    this.#options = options;
    this.#name = options.target.host;
  }

  start(): void {
    const [near, far] = [this.#near, this.#far];
    if (far instanceof Socket) far.setNoDelay();
    near.allowHalfOpen = far.allowHalfOpen = false;
    near.once('close', () => {
      this.#closed.abort();
      far.destroy();
    });
    far.on('error', () => {}).once('close', () => this.#onFarClosed());
    far.once('data', this.#spokeFirst);
    near.once('data', (first: Buffer) => {
      near.pause().unshift(first);
      this.#secure = first[0] === TLS_HANDSHAKE;
      this.#serve().catch(() => this.#break());
    });
  }

  async #serve(): Promise<void> {
    if (this.#secure) {
      const secureContext = await this.#options.authority.contextFor(this.#name);
      if (this.#near.destroyed) return;
      this.#client = new TLSSocket(this.#near, { isServer: true, secureContext, ALPNProtocols: ['http/1.1'] });
      this.#client.on('error', (error) => this.#onClientError(error));
    }
    createServer({ maxHeaderSize: MAX_HEADER_BYTES, keepAliveTimeout: 0 }, (incoming, response) => {
      this.#answer(incoming, response).catch(() => this.#break());
    })
      .on('clientError', (error) => this.#onClientError(error))
      .emit('connection', this.#client);
    this.#client.resume();
  }

  async #answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    // Requests that are sent without waiting would pile up in the host's memory.
    if (this.#response && !this.#response.writableEnded) return this.#break();
    this.#response = response;
    response.sendDate = false;
    const { target, secrets, scrubber } = this.#options;
    if (!this.#isForTarget(incoming)) return this.#refuse(response, 421, WHY.otherHost);
    if (/websocket/i.test(incoming.headers.upgrade ?? '')) return this.#refuse(response, 501, WHY.protocol);
    if (!this.#secure && !secrets.every((secret) => secret.allowsPlain(target.host, target.port)))
      return this.#refuse(response, 403, WHY.plain);
    try {
      this.#agent ??= await this.#connect();
    } catch (error) {
      return this.#refuse(response, 502, WHY.unverified(codeOf(error)));
    }
    const filler = new Filler(secrets);
    forward({
      incoming,
      response,
      agent: this.#agent,
      authority: formatHost(this.#name, target.port === (this.#secure ? 443 : 80) ? undefined : target.port),
      filler,
      scrubber,
      onReply: (status) => {
        for (const secret of secrets) secret.noteRequest(filler.used.has(secret), status);
      },
      onUnreadable: (why) => this.#refuse(response, 502, why),
      onBroken: (why) => this.#break(why),
    });
  }

  /** A server that hosts many sites would hand the value to whichever `Host` names. */
  #isForTarget({ url = '', headers: { host = '' } }: IncomingMessage): boolean {
    if (!url.startsWith('/')) return false;
    if (host === this.#checkedHost) return true;
    const name = canonicalHost(splitPort(host).name) ?? '';
    // A program that looks up localhost connects to one of its addresses.
    if (!this.#agent && LOCALHOST_NAMES.includes(name) && LOCALHOST_NAMES.includes(this.#name)) this.#name = name;
    if (name === this.#name) this.#checkedHost = host;
    return name === this.#name;
  }

  async #connect(): Promise<Agent> {
    const far = this.#far.off('data', this.#spokeFirst);
    if (!this.#secure) return new OneConnection(far);
    const { caFile } = this.#options.target;
    const trusted = { rejectUnauthorized: true, ...(caFile && { ca: await readFile(caFile) }) };
    const secured = await startTls(far, this.#name, this.#closed.signal, trusted);
    return new OneConnection(secured.once('close', () => this.#onFarClosed()));
  }

  #onClientError(error: Error): void {
    const code = codeOf(error);
    if (/^HPE_(?!INVALID_EOF_STATE)|NO_APPLICATION_PROTOCOL/.test(code)) this.#break(WHY.protocol);
    else this.#break(/ALERT_(UNKNOWN_CA|BAD_CERTIFICATE|CERTIFICATE_UNKNOWN)/.test(code) ? WHY.pinned : undefined);
  }

  /** A reply that has come whole may still be on its way to the code. */
  #onFarClosed(): void {
    const end = (): void => void this.#client.end();
    if (!this.#response || this.#response.writableEnded) end();
    else this.#response.once('finish', end);
  }

  #refuse(response: ServerResponse, status: number, why: Why): void {
    response.writeHead(status, { 'content-type': 'text/plain', connection: 'close' }).end(`${this.#note(why)}\n`);
  }

  #break(why?: Why): void {
    if (why) this.#note(why);
    this.#client.destroy();
    this.#near.destroy();
  }

  #note(why: Why): string {
    const { secrets, target } = this.#options;
    const sealed = secrets.map(({ summary }) => summary).join(', and ');
    const message = `${sealed}. ${why(`port ${target.port}`)}`;
    this.#options.onFault(message);
    return message;
  }
}
