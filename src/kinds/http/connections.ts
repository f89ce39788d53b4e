import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { Agent, type ClientRequestArgs } from 'node:http';
import { isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect as connectTls } from 'node:tls';
import type { Skill } from '../../core/skill.js';
import { dial } from '../../egress/dial.js';
import type { MockNetwork } from '../../egress/mock-network.js';
import { Resolver } from '../../egress/resolver.js';
import type { Attempt } from './attempt.js';

export interface ConnectOptions extends ClientRequestArgs {
  attempt: Pick<Attempt, 'onAbort'>;
}

/** Below the 5 s after which many servers close, since a write that meets a closing connection is left in doubt. */
const IDLE_MS = 4000;

/** Skills share connections only if they have the same allowlist, under which each one was checked. */
export class Connections {
  readonly #mockNetwork: MockNetwork | undefined;
  readonly #agents = new Map<string, Agent>();

  constructor(mockNetwork: MockNetwork | undefined) {
    this.#mockNetwork = mockNetwork;
  }

  agentFor({ allowedHosts }: Skill, { protocol }: URL): Agent {
    const key = `${protocol}${allowedHosts.join(' ')}`;
    const agent = this.#agents.get(key) ?? new CheckedAgent(allowedHosts, protocol === 'https:', this.#mockNetwork);
    this.#agents.set(key, agent);
    return agent;
  }

  close(): void {
    for (const agent of this.#agents.values()) agent.destroy();
  }
}

/** Hands a connection over only after its TLS handshake, so that a failure up to then is known to have sent nothing. */
class CheckedAgent extends Agent {
  readonly #resolver: Resolver;
  readonly #secure: boolean;
  readonly #mockNetwork: MockNetwork | undefined;

  constructor(allowedHosts: readonly string[], secure: boolean, mockNetwork: MockNetwork | undefined) {
    super(mockNetwork ? {} : { keepAlive: true, timeout: IDLE_MS });
    this.#resolver = new Resolver(allowedHosts);
    this.#secure = secure;
    this.#mockNetwork = mockNetwork;
  }

  override createConnection(
    options: ClientRequestArgs,
    done?: (error: Error | null, stream: Duplex) => void,
  ): undefined {
    this.#connect(options as ConnectOptions).then(
      (stream) => done?.(null, stream),
      (error: Error) => done?.(error, undefined as never),
    );
  }

  async #connect({ attempt, ...options }: ConnectOptions): Promise<Duplex> {
    const port = Number(options.port);
    const { host } = this.#resolver.target(options.host ?? '', port);
    const stop = new AbortController();
    attempt.onAbort(() => stop.abort());
    const ca = this.#secure && this.#mockNetwork ? await readFile(this.#mockNetwork.caFile) : undefined;
    const socket = this.#mockNetwork
      ? await this.#mockNetwork.connect(host, port)
      : (await dial(this.#resolver, host, port, stop.signal)).socket.setNoDelay();
    // Otherwise a connection that the server has closed would stay in the pool.
    socket.allowHalfOpen = false;
    if (!this.#secure) return socket;
    const secured = connectTls({ socket, host, ...(!isIP(host) && { servername: host }), ...(ca && { ca }) });
    try {
      await once(secured, 'secureConnect', { signal: stop.signal });
      return secured;
    } catch (error) {
      secured.on('error', () => {}).destroy();
      throw error;
    }
  }
}
