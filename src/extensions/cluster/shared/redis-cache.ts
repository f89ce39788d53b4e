import { hash } from 'node:crypto';
import { decrypt, encrypt } from '../../../auth/cipher.js';
import { type Cache, checkValue, entryBytes, scopedKey } from '../../../store/cache.js';
import type { RedisLink } from '../redis-link.js';
import { defineScript } from './script.js';

/** After the bound was lowered, no one write may hold Redis up for long. */
const MAX_EVICTIONS = 10_000;

/** Values; each entry's size and expiry; the order of use; and the sum of sizes beside the clock for that order. */
const KEYS = ['cache:values', 'cache:facts', 'cache:order', 'cache:totals'];
const COMMON = `
  local values, facts, order, totals, id = KEYS[1], KEYS[2], KEYS[3], KEYS[4], ARGV[1]
  local function factsOf(entry)
    return (redis.call('HGET', facts, entry) or ''):match('(%d+) (%d+)')
  end
  local function drop(entry)
    local size = factsOf(entry)
    redis.call('ZREM', order, entry)
    redis.call('HDEL', values, entry)
    redis.call('HDEL', facts, entry)
    if size then redis.call('HINCRBY', totals, 'bytes', '-' .. size) end
  end
  local function touch()
    redis.call('ZADD', order, redis.call('HINCRBY', totals, 'uses', 1), id)
  end`;
const GET = `${COMMON}
  local size, expiry = factsOf(id)
  if not size then return false end
  if expiry ~= '0' and tonumber(expiry) < now() then drop(id) return false end
  touch()
  return redis.call('HGET', values, id)`;
// It adds before it drops: a full Redis refuses a script only at its first write.
const SET = `${COMMON}
  local size, ttl, bound = tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
  if size > bound then return drop(id) end
  redis.call('HINCRBY', totals, 'bytes', ARGV[3])
  drop(id)
  for _ = 1, ${MAX_EVICTIONS} do
    local oldest = tonumber(redis.call('HGET', totals, 'bytes')) > bound and redis.call('ZRANGE', order, 0, 0)[1]
    if not oldest then break end
    drop(oldest)
  end
  redis.call('HSET', values, id, ARGV[2])
  redis.call('HSET', facts, id, string.format('%.0f %.0f', size, ttl > 0 and now() + ttl or 0))
  touch()`;
const DELETE = `${COMMON} drop(id)`;

/**
 * One cache for all nodes. It evicts by itself, because a Redis that evicts would drop queued calls too.
 * A value may be made from a secret. So it is encrypted under its scope and key, which Redis never sees.
 */
export function createRedisCache(redis: RedisLink, maxBytes: () => number): Cache {
  const get = defineScript<Buffer | null>(redis, GET, { binary: true });
  const set = defineScript(redis, SET);
  const drop = defineScript(redis, DELETE);
  return {
    outages: new WeakMap(),
    async get(scope, key) {
      const { id, secret } = disguise(scopedKey(scope, key));
      const sealed = await get(KEYS, id);
      return sealed ? decrypt(secret, sealed) : undefined;
    },
    async set(scope, key, value, ttlMs) {
      checkValue(value);
      const name = scopedKey(scope, key);
      const { id, secret } = disguise(name);
      await set(KEYS, id, encrypt(secret, value), entryBytes(name, value), Math.ceil(ttlMs ?? 0), maxBytes());
    },
    async delete(scope, key) {
      await drop(KEYS, disguise(scopedKey(scope, key)).id);
    },
  };
}

function disguise(name: string): { id: Buffer; secret: Buffer } {
  // In UTF-8, keys that differ only in a lone surrogate would be one.
  const digest = hash('sha512', Buffer.from(name, 'utf16le'), 'buffer');
  return { id: digest.subarray(0, 16), secret: digest.subarray(32) };
}
