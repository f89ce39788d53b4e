import { createHash } from 'node:crypto';
import type { Assignment } from '../../sandbox/process/skill-process.js';
import type { Skill, Snapshot } from '../../skill/skill.js';
import type { Cache } from '../../store/cache.js';

/** Serves `context.cache`. The host picks the scope, so no code can name another's entries. */
export function createCacheService(cache: Cache, skill: Skill, snapshot: Snapshot): Assignment['serve'] {
  let codeScope: string | undefined;
  return async (method, { key, value, ttlSeconds }, call) => {
    if (typeof key !== 'string') throw new TypeError(`A cache key must be a string, not ${typeof key}.`);
    codeScope ??= createHash('sha256')
      .update(JSON.stringify([skill.id, skill.version, snapshot.digest, skill.config]))
      .digest('base64url');
    const scope = call && skill.manifest.cache === 'caller' ? `${codeScope}:${call.caller.id}` : codeScope;
    if (method === 'cache.get') return (await cache.get(scope, key)) ?? null;
    if (method === 'cache.delete' || (method === 'cache.set' && ttlSeconds === 0)) await cache.delete(scope, key);
    else if (method === 'cache.set' && typeof value === 'string') await cache.set(scope, key, value, toMs(ttlSeconds));
    else throw new TypeError('The host knows no such request.');
    return null;
  };
}

function toMs(ttlSeconds: unknown): number | undefined {
  if (ttlSeconds === undefined) return undefined;
  if (typeof ttlSeconds === 'number' && ttlSeconds > 0 && ttlSeconds < 1e12) return ttlSeconds * 1000;
  throw new TypeError('ttlSeconds must be a number of seconds from 0 up. Leave it out for no expiry.');
}
