import { EventEmitter } from 'node:events';
import { messageOf } from '../../../core/errors.js';
import type { Log } from '../../../core/log.js';
import type { Notices } from '../../../store/shared-state.js';
import type { RedisLink } from '../redis-link.js';

/** Notices are rare, so all topics share one channel and each node sorts them itself. */
export class RedisNotices implements Notices {
  readonly channel: string;
  readonly #redis: RedisLink;
  readonly #topics = new EventEmitter().setMaxListeners(0);
  readonly #gapListeners: (() => void)[] = [];

  constructor(redis: RedisLink, log: Log) {
    this.#redis = redis;
    // Channels, unlike keys, are common to all of a server's numbered databases.
    this.channel = redis.key(`notices:${redis.client.options.db ?? 0}`);
    const subscriber = redis.connectPatiently();
    subscriber.on('ready', () => {
      subscriber.subscribe(this.channel).then(
        () => this.#afterGap(),
        (error: unknown) => {
          if (subscriber.status === 'ready') log({ level: 'warn', message: redis.unavailable(error).message });
        },
      );
    });
    redis.client.on('ready', () => this.#afterGap());
    subscriber.on('message', (_channel: string, text: string) => {
      try {
        const [topic, message] = JSON.parse(text) as [string, unknown];
        this.#topics.emit(topic, message);
      } catch (error) {
        log({ level: 'warn', message: `Cannot follow a notice from another node: ${messageOf(error)}` });
      }
    });
  }

  tell(topic: string, message?: unknown): void {
    this.#redis.client.publish(this.channel, encodeNotice(topic, message)).catch(() => {});
  }

  listen(topic: string, listener: (message: unknown) => void): () => void {
    this.#topics.on(topic, listener);
    return () => this.#topics.off(topic, listener);
  }

  /** Fires whenever notices may have been missed, or Redis may have come back empty. */
  onGap(listener: () => void): void {
    this.#gapListeners.push(listener);
  }

  #afterGap(): void {
    for (const listener of this.#gapListeners) listener();
  }
}

/** For a script that publishes a notice itself. */
export function encodeNotice(topic: string, message?: unknown): string {
  return JSON.stringify([topic, message]);
}
