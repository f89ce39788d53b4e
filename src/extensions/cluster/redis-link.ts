import { isIP } from 'node:net';
import { unescape } from 'node:querystring';
import { Redis, type RedisOptions } from 'ioredis';
import { messageOf, SkillError } from '../../core/errors.js';
import type { Log } from '../../core/log.js';
import type { ClusterConfig } from './settings.js';

const SILENCE_MS = 2000;
const TICK_MS = 250;
const RECONNECT_MS = 250;
const KEEP_ALIVE_MS = 5000;

/** A node's connections to Redis. They reconnect for ever, and a command fails at once while its connection is down. */
export class RedisLink {
  readonly client: Redis;
  readonly #name: string;
  readonly #url: URL;
  readonly #log: Log;
  readonly #opened: Redis[] = [];
  readonly #watching: NodeJS.Timeout;
  #cause = 'no connection yet';
  #policy = 'noeviction';

  constructor({ name, redis_url }: ClusterConfig, log: Log) {
    this.#name = name;
    this.#url = parseUrl(redis_url);
    this.#log = log;
    this.client = this.#connect({ maxRetriesPerRequest: 0, enableOfflineQueue: false });
    this.#watching = endWhenSilent(this.client);
    let down = false;
    this.client.on('error', (error) => {
      this.#cause = this.#describe(error);
      if (!down) log({ level: 'warn', message: this.unavailable().message });
      down = true;
    });
    this.client.on('ready', () => {
      if (down) log({ level: 'info', message: 'Redis answers again.' });
      down = false;
      this.#cause = 'the connection was closed';
      // Some providers refuse the question.
      this.#checkEviction().catch(() => {});
    });
  }

  /** Waits for the first connection, or its failure. */
  async open(): Promise<void> {
    if (this.client.status === 'ready') return;
    await new Promise((resolve) => this.client.once('ready', resolve).once('error', resolve));
  }

  /** One more connection, for blocking and subscribing. It keeps its commands until Redis is back. */
  connectPatiently(): Redis {
    return this.#connect({ maxRetriesPerRequest: null });
  }

  /** The name of a key or channel of this cluster. */
  key(name: string): string {
    return `${this.#name}:${name}`;
  }

  /** Rejects with `STORE_UNAVAILABLE` where the command fails. */
  async ask<Value>(command: Promise<Value>): Promise<Value> {
    try {
      return await command;
    } catch (error) {
      throw this.unavailable(error);
    }
  }

  unavailable(error?: unknown): SkillError {
    const cause = error && this.client.status === 'ready' ? this.#describe(error) : this.#cause;
    return new SkillError('STORE_UNAVAILABLE', `Redis cannot be used (${cause}). Check it and cluster.redis_url.`);
  }

  close(): void {
    clearInterval(this.#watching);
    for (const client of this.#opened) client.disconnect();
  }

  #connect(options: Pick<RedisOptions, 'maxRetriesPerRequest' | 'enableOfflineQueue'>): Redis {
    const { href, protocol, hostname } = this.#url;
    const client = new Redis(href, {
      retryStrategy: () => RECONNECT_MS,
      // After a failover the old primary still answers, as a replica.
      reconnectOnError: ({ message }) => message.includes('READONLY'),
      connectTimeout: SILENCE_MS,
      keepAlive: KEEP_ALIVE_MS,
      // Providers route by the name in the handshake, which Node does not send by itself.
      ...(protocol === 'rediss:' && { tls: isIP(hostname.replace(/^\[|\]$/g, '')) ? {} : { servername: hostname } }),
      ...options,
    });
    // All connections fail alike, and the first one reports it.
    client.on('error', () => {});
    this.#opened.push(client);
    return client;
  }

  /** Redis repeats the arguments of a command that it does not know, a password among them. */
  #describe(error: unknown): string {
    const text = messageOf(error instanceof AggregateError ? error.errors[0] : error).replace(/\.$/, '');
    const password = unescape(this.#url.password) || this.#url.searchParams.get('password');
    return password ? text.replaceAll(password, '***') : text;
  }

  async #checkEviction(): Promise<void> {
    const policy = /^maxmemory_policy:(\S+)/m.exec(await this.client.info('memory'))?.[1] ?? 'noeviction';
    if (policy !== 'noeviction' && policy !== this.#policy) {
      const message = `Redis has maxmemory-policy ${policy}, so it may drop queued calls and limits when it is full. Set it to noeviction.`;
      this.#log({ level: 'warn', message });
    }
    this.#policy = policy;
  }
}

/**
 * So that only the first commands wait for a Redis that hangs. It counts ticks and not time: ioredis's own
 * `socketTimeout` takes a stall of this process for one of the server.
 */
function endWhenSilent(client: Redis): NodeJS.Timeout {
  let heard = 0;
  let silentMs = 0;
  return setInterval(() => {
    const waiting = client.commandQueue.length > 0;
    silentMs = waiting && client.stream.bytesRead === heard ? silentMs + TICK_MS : 0;
    if (waiting) heard = client.stream.bytesRead;
    if (silentMs < SILENCE_MS) return;
    silentMs = 0;
    client.stream.destroy(new Error(`no answer for ${SILENCE_MS / 1000} s`));
  }, TICK_MS).unref();
}

function parseUrl(text: string): URL {
  const url = URL.parse(text.trim()) ?? undefined;
  if (url?.hostname && /^rediss?:$/.test(url.protocol) && /^\/?\d*$/.test(url.pathname) && !url.hash) return url;
  // The text is not repeated, since it may hold a password.
  const message =
    'cluster.redis_url must read redis://[user:password@]host[:port][/number], or rediss:// for TLS. Percent-encode any of / ? # in the password.';
  throw new SkillError('STORE_UNAVAILABLE', message, { retryable: false });
}
