import type { RedisLink } from '../redis-link.js';
import type { ClusterState } from './cluster-state.js';
import { defineScript } from './script.js';

/** A list of the calls' times, newest first. Each call drops a few old ones, so that none has many to drop. */
const COUNT_CALL = `
  local limit, window, time = tonumber(ARGV[1]), tonumber(ARGV[2]), now()
  local wait = (redis.call('LINDEX', KEYS[1], limit - 1) or 0) + window - time
  -- Calls that seem to be from the future were counted before the clock was set back.
  if wait > 2 * window then redis.call('DEL', KEYS[1])
  elseif wait > 0 then return wait end
  redis.call('LPUSH', KEYS[1], time)
  for _ = 1, 8 do
    if redis.call('LINDEX', KEYS[1], -1) + window > time then break end
    redis.call('RPOP', KEYS[1])
  end
  redis.call('PEXPIRE', KEYS[1], window)
  return 0`;

/** A hash with the fields `c<slot>` and `f<slot>`. A success empties the list of failers. */
const COUNT_OUTCOMES = `
  if tonumber(ARGV[1]) > tonumber(ARGV[2]) then redis.call('DEL', KEYS[2]) end
  redis.call('HINCRBY', KEYS[1], 'c' .. ARGV[3], ARGV[1])
  redis.call('HINCRBY', KEYS[1], 'f' .. ARGV[3], ARGV[2])
  redis.call('PEXPIRE', KEYS[1], ARGV[5])
  local sums, fields = { c = 0, f = 0 }, redis.call('HGETALL', KEYS[1])
  for at = 1, #fields, 2 do
    local kind, slot = fields[at]:sub(1, 1), tonumber(fields[at]:sub(2))
    if math.abs(slot - ARGV[3]) < tonumber(ARGV[4]) then sums[kind] = sums[kind] + fields[at + 1]
    else redis.call('HDEL', KEYS[1], fields[at]) end
  end
  return { sums.c, sums.f }`;

/** A list of `<time> <party>`, newest first. */
const NOTE_FAILER = `
  local time, window, parties = now(), tonumber(ARGV[3]), {}
  for _ = 1, tonumber(ARGV[4]) do redis.call('LPUSH', KEYS[1], string.format('%.0f %s', time, ARGV[1])) end
  redis.call('LTRIM', KEYS[1], 0, ARGV[2] - 1)
  redis.call('PEXPIRE', KEYS[1], window)
  for _, entry in ipairs(redis.call('LRANGE', KEYS[1], 0, -1)) do
    local at, party = entry:match('(%d+) (.*)')
    if math.abs(time - at) < window then parties[#parties + 1] = party end
  end
  return parties`;

/** The sliding windows behind rate limits and breakers. */
export function createCounts(
  redis: RedisLink,
): Pick<ClusterState, 'countCall' | 'countOutcomes' | 'noteFailer' | 'forgetOutcomes'> {
  const countCall = defineScript<number>(redis, COUNT_CALL);
  const countOutcomes = defineScript<[number, number]>(redis, COUNT_OUTCOMES);
  const noteFailer = defineScript<string[]>(redis, NOTE_FAILER);
  return {
    countCall: (name, limit, windowMs) => countCall([`rate:${name}`], limit, windowMs),
    async countOutcomes(name, added, { slot, slots, ms }) {
      const args = [added.calls, added.failures, slot, slots, Math.ceil(ms)];
      const [calls, failures] = await countOutcomes([`outcomes:${name}`, `failers:${name}`], ...args);
      return { calls, failures };
    },
    noteFailer: (name, { party, calls }, { keep, ms }) =>
      noteFailer([`failers:${name}`], party, keep, Math.ceil(ms), calls),
    async forgetOutcomes(name) {
      await redis.ask(redis.client.del(redis.key(`outcomes:${name}`), redis.key(`failers:${name}`)));
    },
  };
}
