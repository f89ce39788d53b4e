import { randomUUID } from 'node:crypto';
import { Semaphore } from 'redis-semaphore';
import type { RedisLink } from '../redis-link.js';
import type { Permits } from './cluster-state.js';
import { encodeNotice, type RedisNotices } from './notices.js';
import { defineScript, type Script } from './script.js';

const PERMIT_MS = 10_000;
const RENEW_MS = 2000;
const WANTED_MS = 1000;
/** The library's own renewal rejects unhandled while Redis is down, and gives up a permit that Redis has lost. */
const ONE_TRY = { lockTimeout: PERMIT_MS, acquireAttemptsLimit: 1, retryInterval: 0, refreshInterval: 0 };

const TELL_IF_WANTED = `if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('PUBLISH', ARGV[1], ARGV[2]) end`;

/** Permits that their holder renews for as long as it lives. */
export class RedisPermits implements Permits {
  readonly #redis: RedisLink;
  readonly #notices: RedisNotices;
  readonly #tellIfWanted: Script<null>;
  /** The key of each permit that this node holds. */
  readonly #held = new Map<Permit, string>();
  readonly #renewing = setInterval(() => this.#renew(), RENEW_MS).unref();

  constructor(redis: RedisLink, notices: RedisNotices) {
    this.#redis = redis;
    this.#notices = notices;
    this.#tellIfWanted = defineScript(redis, TELL_IF_WANTED);
    redis.client.on('ready', () => this.#renew());
  }

  async take(name: string, limit: number): Promise<(() => void) | undefined> {
    const redis = this.#redis;
    const key = redis.key(`permits:${name}`);
    const permit = new Permit(redis, key, limit);
    if (!(await redis.ask(permit.tryAcquire()))) {
      await redis.ask(redis.client.set(redis.key(`wanted:${name}`), '', 'PX', WANTED_MS));
      return undefined;
    }
    this.#held.set(permit, key);
    return () => {
      this.#held.delete(permit);
      const notice = encodeNotice(`permit:${name}`);
      // A permit that cannot be returned runs out.
      void Promise.allSettled([
        permit.release(),
        this.#tellIfWanted([`wanted:${name}`], this.#notices.channel, notice),
      ]);
    };
  }

  onReturn(name: string, listener: () => void): () => void {
    return this.#notices.listen(`permit:${name}`, listener);
  }

  close(): void {
    clearInterval(this.#renewing);
  }

  /** Takes each permit again, with no limit: its call is running, whether or not Redis remembers that. */
  #renew(): void {
    for (const [permit, key] of this.#held) {
      const again = new Permit(this.#redis, key, Number.MAX_SAFE_INTEGER, permit.identifier);
      again
        .tryAcquire()
        .then(() => (this.#held.has(permit) ? undefined : again.release()))
        .catch(() => {});
    }
  }
}

class Permit extends Semaphore {
  constructor(redis: RedisLink, key: string, limit: number, identifier: string = randomUUID()) {
    super(redis.client, key, limit, { ...ONE_TRY, identifier });
    // The library prefixes the key, which would put it outside what a Redis user limited to the cluster's prefix may
    // use.
    this._key = key;
  }
}
