import { createHash } from 'node:crypto';
import { ownerOf } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import type { Assignment } from '../../sandbox/process/skill-process.js';
import type { Cache } from '../../store/cache.js';

/** Stands in a caller's scope for an entry of `onInit` that this caller has deleted. No JSON text is empty. */
const HIDDEN = '';

/**
 * Serves `context.cache`. The host picks the scope, so no code can name another's entries. Processes with other secrets
 * share nothing, since a value may be a secret or made from one.
 */
export function createCacheService(
  cache: Cache,
  { skill, snapshot, secrets }: Pick<Assignment, 'skill' | 'snapshot' | 'secrets'>,
): Assignment['serveCache'] {
  let codeScope: string | undefined;
  const serve: Assignment['serveCache'] = async (method, { key, value, ttlSeconds }, call) => {
    if (typeof key !== 'string') throw new TypeError(`A cache key must be a string, not ${typeof key}.`);
    const common = (codeScope ??= createHash('sha256')
      .update(JSON.stringify([skill.id, skill.version, snapshot.sourceDigest, skill.config, secrets?.identity]))
      .digest('base64url'));
    const scope = call && skill.manifest.cache === 'caller' ? `${common}:${ownerOf(call.caller)}` : common;
    const fromInit = async (): Promise<string | undefined> => (scope === common ? undefined : cache.get(common, key));
    if (method === 'cache.get') return ((await cache.get(scope, key)) ?? (await fromInit())) || null;
    if (method === 'cache.delete' || (method === 'cache.set' && ttlSeconds === 0)) {
      await ((await fromInit()) ? cache.set(scope, key, HIDDEN) : cache.delete(scope, key));
    } else if (method === 'cache.set' && typeof value === 'string')
      await cache.set(scope, key, value, toMs(ttlSeconds));
    else throw new TypeError('The host knows no such request.');
    return null;
  };
  const { outages } = cache;
  if (!outages) return serve;
  return (method, params, call) =>
    serve(method, params, call).catch((error: unknown) => {
      if (call && error instanceof SkillError && error.code === 'STORE_UNAVAILABLE') outages.set(call, error);
      throw error;
    });
}

function toMs(ttlSeconds: unknown): number | undefined {
  if (ttlSeconds === undefined) return undefined;
  if (typeof ttlSeconds === 'number' && ttlSeconds > 0 && ttlSeconds < 1e12) return ttlSeconds * 1000;
  throw new TypeError('ttlSeconds must be a number of seconds from 0 up. Leave it out for no expiry.');
}
