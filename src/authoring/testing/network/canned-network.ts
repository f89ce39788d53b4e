import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { posix } from 'node:path';
import type { Duplex } from 'node:stream';
import { type SecureContext, TLSSocket } from 'node:tls';
import type { CannedReply } from '../../../catalog/manifest/example-schema.js';
import { formatHost } from '../../../config/host-pattern.js';
import { messageOf } from '../../../core/errors.js';
import type { Authority } from '../../../egress/authority.js';
import type { MockNetwork } from '../../../egress/mock-network.js';
import { streamPair } from '../../../egress/stream-pair.js';
import { endpointAt, jsonOf, Script } from './script.js';

/** Where the stand-in for a dependency asks what to answer. */
export const STAND_IN_HOST = 'dependencies.skillyard.invalid';

const TLS_HANDSHAKE = 0x16;
const MAX_BODY_BYTES = 16 * 1024 * 1024;
/** In some protocols the server speaks first, and the client would wait until its timeout. */
const SILENCE_MS = 2000;

/** Answers skills' connections from a script. It opens no socket: each connection is a pair of streams in memory. */
export class CannedNetwork implements MockNetwork {
  readonly caFile: string;
  /** A connection keeps the script that it was opened under. */
  script = new Script({}, new Map());
  readonly #authority: Authority;
  readonly #open = new Set<Duplex>();

  constructor(authority: Authority, caFile: string) {
    this.#authority = authority;
    this.caFile = caFile;
  }

  async connect(host: string, port: number): Promise<Duplex> {
    const { script } = this;
    const endpoint = endpointAt(host, port);
    if (script.refuses(endpoint)) throw failure('ECONNREFUSED', endpoint);
    const secureContext = await this.#authority.contextFor(host);
    const [client, server] = streamPair();
    const giveUp = (why: string): void => {
      script.miss(`A connection to ${endpoint} ${why}. Only HTTP/1.1, plain or over TLS, can be canned.`);
      client.destroy(failure('ECONNRESET', endpoint));
    };
    const expected = script.knows(endpoint) || host === STAND_IN_HOST;
    const silence = expected ? undefined : setTimeout(() => giveUp('sent no request'), SILENCE_MS).unref();
    this.#open.add(client);
    client.once('close', () => {
      clearTimeout(silence);
      this.#open.delete(client);
    });
    server.once('data', (first: Buffer) => {
      clearTimeout(silence);
      server.pause().unshift(first);
      const secure = first[0] === TLS_HANDSHAKE;
      const origin = `${secure ? 'https' : 'http'}://${formatHost(host, port)}`;
      const reset = (): void => void client.destroy(failure('ECONNRESET', endpoint));
      createServer({ maxHeaderSize: 1024 * 1024, requireHostHeader: false })
        .on('request', (request, response) => {
          serve(script, origin, request, response, reset).catch((error: unknown) => {
            if (request.complete) script.miss(`A request to ${endpoint} could not be answered: ${messageOf(error)}.`);
            reset();
          });
        })
        .on('clientError', ({ code = '' }: NodeJS.ErrnoException) =>
          code.startsWith('HPE_') && code !== 'HPE_INVALID_EOF_STATE' ? giveUp('spoke another protocol') : reset(),
        )
        .emit('connection', secure ? secured(server, secureContext) : server.resume());
    });
    return client;
  }

  close(): void {
    for (const client of this.#open) client.destroy();
  }
}

async function serve(
  script: Script,
  origin: string,
  request: IncomingMessage,
  response: ServerResponse,
  reset: () => void,
): Promise<void> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    if (bytes <= MAX_BODY_BYTES) chunks.push(chunk);
    bytes += chunk.length;
  }
  const { method = 'GET', headers } = request;
  const [url, body] = [new URL(origin + request.url), Buffer.concat(chunks).toString()];
  const reply: Partial<CannedReply> | undefined =
    url.hostname === STAND_IN_HOST
      ? { json: script.answerTo(url.pathname.slice(1), jsonOf(body) ?? {}) as CannedReply['json'] }
      : script.replyTo({ method, url, headers, body });
  if (!reply || reply.fault === 'reset') return reset();
  if (reply.fault === 'timeout') return;
  if (reply.json !== undefined || reply.file?.endsWith('.json')) response.setHeader('content-type', 'application/json');
  for (const [name, value] of Object.entries(reply.headers ?? {})) response.setHeader(name, value);
  // With a connection for each request, a refusal can follow a reply.
  response.setHeader('connection', 'close').statusCode = reply.status ?? 200;
  response.end(reply.file ? script.files.get(posix.normalize(reply.file)) : (reply.body ?? JSON.stringify(reply.json)));
}

function failure(code: string, endpoint: string): Error {
  return Object.assign(new Error(`${code} ${endpoint}`), { code });
}

function secured(server: Duplex, secureContext: SecureContext): Duplex {
  return new TLSSocket(server, { isServer: true, secureContext }).on('error', () => server.destroy());
}
