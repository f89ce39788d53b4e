import type { Marks } from '../../../store/shared-state.js';
import type { RedisLink } from '../redis-link.js';
import { encodeNotice, type RedisNotices } from './notices.js';
import { defineScript, type Script } from './script.js';

const MAX_MARKS = 10_000;

/** Returns the existing time, if one prevented the write. */
const WRITE = `
  local name, time, onlyNew = ARGV[1], ARGV[2], ARGV[3] == '1'
  local held = onlyNew and redis.call('ZSCORE', KEYS[1], name)
  if held then return held end
  if time == '' then redis.call('ZREM', KEYS[1], name) else redis.call('ZADD', KEYS[1], time, name) end
  redis.call('ZREMRANGEBYRANK', KEYS[1], 0, ${-MAX_MARKS - 1})
  redis.call('PUBLISH', ARGV[4], ARGV[5])
  return false`;
const READ_ALL = `return redis.call('ZRANGE', KEYS[1], 0, -1, 'WITHSCORES')`;

/** A sorted set in Redis, and a copy that follows it by notices. */
export class RedisMarks implements Marks {
  readonly #redis: RedisLink;
  readonly #channel: string;
  readonly #key: string;
  readonly #write: Script<string | null>;
  readonly #readAll: Script<string[]>;
  readonly #copy = new Map<string, number>();
  /** For each reload under way, the names that have changed since it asked. */
  readonly #overtaken = new Set<Set<string>>();

  constructor(redis: RedisLink, notices: RedisNotices, key: string) {
    this.#redis = redis;
    this.#channel = notices.channel;
    this.#key = key;
    this.#write = defineScript(redis, WRITE);
    this.#readAll = defineScript(redis, READ_ALL);
    notices.listen(key, (message) => {
      const { name, time } = message as { name: string; time?: number };
      this.#note(name, time);
    });
    notices.onGap(() => void this.#reload());
    void this.#reload();
  }

  get(name: string): number | undefined {
    return this.#copy.get(name);
  }

  async fetch(name: string): Promise<number | undefined> {
    const score = await this.#redis.ask(this.#redis.client.zscore(this.#redis.key(this.#key), name));
    return this.#note(name, score === null ? undefined : Number(score));
  }

  async set(name: string, time: number | undefined): Promise<void> {
    // First, so that it holds on this node even while Redis is down.
    this.#note(name, time);
    await this.#send(name, time, false);
  }

  async add(name: string, time: number): Promise<boolean> {
    const held = await this.#send(name, time, true);
    this.#note(name, Number(held ?? time));
    return held === null;
  }

  /** While Redis is down the copy stays as it is. */
  async #reload(): Promise<void> {
    const changed = new Set<string>();
    this.#overtaken.add(changed);
    const pairs = await this.#readAll([this.#key]).catch(() => undefined);
    this.#overtaken.delete(changed);
    if (!pairs) return;
    for (const name of this.#copy.keys()) if (!changed.has(name)) this.#copy.delete(name);
    for (let at = 0; at < pairs.length; at += 2) {
      const name = pairs[at] as string;
      if (!changed.has(name)) this.#copy.set(name, Number(pairs[at + 1]));
    }
  }

  #send(name: string, time: number | undefined, onlyNew: boolean): Promise<string | null> {
    const notice = encodeNotice(this.#key, { name, time });
    return this.#write([this.#key], name, time ?? '', Number(onlyNew), this.#channel, notice);
  }

  #note(name: string, time: number | undefined): number | undefined {
    for (const changed of this.#overtaken) changed.add(name);
    this.#copy.delete(name);
    if (time !== undefined) this.#copy.set(name, time);
    if (this.#copy.size > MAX_MARKS) this.#copy.delete(this.#copy.keys().next().value as string);
    return time;
  }
}
