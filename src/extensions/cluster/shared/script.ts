import { hash } from 'node:crypto';
import type { RedisValue } from 'ioredis';
import type { RedisLink } from '../redis-link.js';

export type Script<Reply> = (keys: string[], ...args: RedisValue[]) => Promise<Reply>;

/** Lua that Redis runs as one step, on keys of this cluster. `now()` gives it Redis's own time in milliseconds. */
export function defineScript<Reply>(redis: RedisLink, body: string, { binary = false } = {}): Script<Reply> {
  const lua = `local function now()
    local time = redis.call('TIME')
    return time[1] * 1000 + math.floor(time[2] / 1000)
  end
  ${body}`;
  const name = `script${hash('sha1', lua)}`;
  redis.client.defineCommand(name, { lua });
  const run = (
    Reflect.get(redis.client, binary ? `${name}Buffer` : name) as (...args: RedisValue[]) => Promise<Reply>
  ).bind(redis.client);
  return (keys, ...args) => redis.ask(run(keys.length, ...keys.map((key) => redis.key(key)), ...args));
}
