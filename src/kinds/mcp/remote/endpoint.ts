import { type IncomingMessage, request, STATUS_CODES } from 'node:http';
import { SkillError } from '../../../core/errors.js';
import type { RemoteServer } from '../../../core/mcp-tool.js';
import type { Skill } from '../../../core/skill.js';
import type { MockNetwork } from '../../../egress/mock-network.js';
import { codeOf, NetworkError } from '../../../egress/network-error.js';
import { Connections, type ConnectOptions } from '../../http/connections.js';
import { retryAfterMs } from '../../http/failures.js';
import { HEADER_VALUE } from '../../http/template/request.js';
import { portOf } from '../../http/template/url.js';

const MAX_REDIRECTS = 5;

export interface Outgoing {
  method: 'GET' | 'POST' | 'DELETE';
  url?: URL;
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

/** Makes the HTTP requests of one session: to the server's origin alone, under the skill's allowed hosts. */
export class Endpoint {
  /** Messages name only its host, since the rest may hold a credential. */
  readonly url: URL;
  readonly #skill: Skill;
  readonly #headers: Record<string, string>;
  readonly #connections: Connections;

  constructor(skill: Skill, { url, headers }: RemoteServer, mockNetwork: MockNetwork | undefined) {
    const [unfit] = Object.entries(headers).find(([, value]) => !HEADER_VALUE.test(value)) ?? [];
    if (unfit) throw new SkillError('SKILL_UNAVAILABLE', `The secret in the header ${unfit} is not one line of ASCII.`);
    this.url = new URL(url);
    this.#skill = skill;
    this.#headers = { host: this.url.host, 'user-agent': 'skillyard', ...headers };
    this.#connections = new Connections(mockNetwork);
  }

  /** Gives the reply as soon as its headers have come. */
  async send(outgoing: Outgoing): Promise<IncomingMessage> {
    for (let url = outgoing.url ?? this.url, redirects = 0; ; redirects++) {
      const reply = await this.#sendTo(url, outgoing);
      const { location } = reply.headers;
      if (![307, 308].includes(reply.statusCode ?? 0) || !location || redirects >= MAX_REDIRECTS) return reply;
      reply.destroy();
      url = this.resolve(location, url);
    }
  }

  /** An address that the server gives. Another origin would get the credentials. */
  resolve(reference: string, base: URL = this.url): URL {
    const url = URL.parse(reference, base.href);
    if (url?.origin === this.url.origin) return url;
    const message = `${this.url.host} points to another origin, ${url?.origin}. If you trust that, import it instead.`;
    throw new SkillError('SKILL_UNAVAILABLE', message, { noEffect: true });
  }

  refusal({ statusCode: status = 0, headers }: IncomingMessage, excerpt = ''): SkillError {
    const advice =
      status === 401 || status === 403 ? ' Check the secret that this skill sends: it may have expired.' : '';
    const message = `${this.url.host} answered ${status} ${STATUS_CODES[status] ?? ''}${excerpt ? `: ${excerpt}` : '.'}${advice}`;
    const waitMs = retryAfterMs(headers);
    return new SkillError(status === 429 ? 'RATE_LIMITED' : 'SKILL_EXECUTION_FAILED', message, {
      retryable: status === 429 || status >= 500,
      noEffect: status < 500,
      details: { status, ...(waitMs !== undefined && { retry_after_ms: waitMs }) },
    });
  }

  /** The server may or may not have acted. */
  lost(): SkillError {
    const message = `The connection to ${this.url.host} ended before its answer came.`;
    return new SkillError('SKILL_EXECUTION_FAILED', message, { details: { connection: 'lost' } });
  }

  close(): void {
    this.#connections.close();
  }

  #sendTo(url: URL, { method, headers, body, signal }: Outgoing): Promise<IncomingMessage> {
    const options: ConnectOptions = {
      agent: this.#connections.agentFor(this.#skill, url),
      attempt: { onAbort: (stop) => signal.addEventListener('abort', stop, { once: true }) },
      method,
      host: url.hostname,
      port: portOf(url),
      path: url.pathname + url.search,
      headers: { ...this.#headers, ...(body !== undefined && { 'content-type': 'application/json' }), ...headers },
      signal,
    };
    return new Promise((resolve, reject) => {
      let isConnected = false;
      request(options, (reply) => resolve(reply.on('error', () => {})))
        .once('socket', (socket) => {
          isConnected = true;
          // An idle session's stream must not keep the process alive.
          if (method === 'GET') socket.unref();
        })
        .on('error', (error) => reject(isConnected ? this.lost() : this.#unreached(error)))
        .end(body);
    });
  }

  #unreached(error: Error): SkillError {
    const { host } = this.url;
    const code = codeOf(error);
    if (code === 'NETWORK_DENIED') return new SkillError(code, error.message, { noEffect: true, details: { host } });
    const cause = error instanceof NetworkError ? error.message : `${code}.`;
    return new SkillError('SKILL_EXECUTION_FAILED', `Skillyard could not connect to ${host}: ${cause}`, {
      noEffect: true,
      details: { cause: code, connection: 'failed' },
    });
  }
}
