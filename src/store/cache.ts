import type { LRUCache } from 'lru-cache';
import type { Call } from '../core/call.js';
import { SkillError } from '../core/errors.js';

/** Text under keys, kept until it expires or its room is needed. Rejects with `TOO_LARGE` past the bounds below. */
export interface Cache {
  get(scope: string, key: string): Promise<string | undefined>;
  set(scope: string, key: string, value: string, ttlMs?: number): Promise<void>;
  delete(scope: string, key: string): Promise<void>;
  /** For a remote cache: the calls that found it unreachable. Their failures are not counted against the skill. */
  readonly outages?: WeakMap<Call, SkillError>;
}

const MAX_KEY_BYTES = 1024;
const MAX_VALUE_BYTES = 1024 * 1024;
/** What an entry costs beyond its text, so that empty ones are bounded too. */
const ENTRY_BYTES = 128;

export function createMemoryCache({ maxBytes }: { maxBytes: number }): Cache {
  let opened: Promise<LRUCache<string, string>> | undefined;
  const open = (): Promise<LRUCache<string, string>> =>
    (opened ??= import('lru-cache').then(
      ({ LRUCache }) =>
        new LRUCache<string, string>({
          maxSize: Math.max(maxBytes, 1),
          sizeCalculation: (value, key) => entryBytes(key, value),
        }),
    ));
  return {
    get: async (scope, key) => (await open()).get(scopedKey(scope, key)),
    async set(scope, key, value, ttlMs) {
      const entries = await open();
      checkValue(value);
      entries.set(scopedKey(scope, key), value, { ttl: Math.ceil(ttlMs ?? 0) });
    },
    async delete(scope, key) {
      (await open()).delete(scopedKey(scope, key));
    },
  };
}

export function entryBytes(scopedKey: string, value: string): number {
  return ENTRY_BYTES + Buffer.byteLength(scopedKey) + Buffer.byteLength(value);
}

export function checkValue(value: string): void {
  checkSize('value', value, MAX_VALUE_BYTES);
}

export function scopedKey(scope: string, key: string): string {
  checkSize('key', key, MAX_KEY_BYTES);
  return `${scope.length}:${scope}${key}`;
}

function checkSize(what: string, text: string, limit: number): void {
  const bytes = Buffer.byteLength(text);
  if (bytes > limit)
    throw new SkillError('TOO_LARGE', `A cache ${what} may take ${limit} bytes; this one has ${bytes}.`);
}
