import { Redis } from 'ioredis';
import { messageOf, SkillError } from '../skill/errors.js';
import type { Log } from '../skill/log.js';
import type { ClusterConfig } from '../skill/settings/cluster.js';

const COMMAND_MS = 2000;
const RECONNECT_MS = 250;

/** A node's connections to Redis. They reconnect for ever, and a command fails at once while its connection is down. */
export class RedisLink {
  readonly client: Redis;
  readonly #config: ClusterConfig;
  readonly #opened: Redis[] = [];
  #cause = 'no connection yet';

  constructor(config: ClusterConfig, log: Log) {
    this.#config = config;
    this.client = this.connect();
    let down = false;
    this.client.on('error', () => {
      if (!down) log({ level: 'warn', message: this.unavailable().message });
      down = true;
    });
    this.client.on('ready', () => {
      if (down) log({ level: 'info', message: 'Redis answers again.' });
      down = false;
    });
  }

  /** Waits for the first connection, or its failure. */
  async open(): Promise<void> {
    await new Promise((resolve) => this.client.once('ready', resolve).once('error', resolve));
  }

  /** One more connection. A `patient` one, for blocking and subscribing, keeps its commands until Redis is back. */
  connect({ patient = false } = {}): Redis {
    const client = new Redis(this.#config.redis_url, {
      retryStrategy: () => RECONNECT_MS,
      connectTimeout: COMMAND_MS,
      ...(patient
        ? { maxRetriesPerRequest: null }
        : { maxRetriesPerRequest: 0, enableOfflineQueue: false, commandTimeout: COMMAND_MS }),
    });
    client.on('error', (error) => (this.#cause = messageOf(error)));
    this.#opened.push(client);
    return client;
  }

  /** The name of a key or channel of this cluster. */
  key(name: string): string {
    return `${this.#config.name}:${name}`;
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
    const cause = error && this.client.status === 'ready' ? messageOf(error) : this.#cause;
    return new SkillError('STORE_UNAVAILABLE', `Redis cannot be used (${cause}). Check it and cluster.redis_url.`);
  }

  close(): void {
    for (const client of this.#opened) client.disconnect();
  }
}
