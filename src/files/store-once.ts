import { hash } from 'node:crypto';
import { type Caller, ownerOf } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import { FILE_REF_PREFIX, type FileInfo } from '../core/file-ref.js';
import { cached } from '../core/maps.js';
import type { Files } from './files.js';
import type { Labels } from './labels.js';

export interface KnownContent extends Labels {
  size: number;
  digest: string;
  open(): AsyncIterable<Uint8Array> | Uint8Array;
}

const STORING = new WeakMap<Files, Map<string, Promise<FileInfo>>>();

/**
 * Equal content from one caller gets one reference, so that a repeated call has equal input: idempotency keys and
 * approvals compare it. The reference changes twice in a file's lifetime, so that none is given just before it expires.
 */
export function storeOnce(files: Files, caller: Caller, content: KnownContent): Promise<FileInfo> {
  const period = Math.floor(Date.now() / (files.lifetimeMs / 2));
  const identity = JSON.stringify([ownerOf(caller), content.name, content.type, content.digest, period]);
  const ref = FILE_REF_PREFIX + hash('sha256', identity).slice(0, 32);
  const storing = cached(STORING, files, () => new Map<string, Promise<FileInfo>>());
  return cached(storing, ref, () => findOrStore(files, caller, content, ref).finally(() => storing.delete(ref)));
}

async function findOrStore(files: Files, caller: Caller, content: KnownContent, ref: string): Promise<FileInfo> {
  const { name, type, size } = content;
  try {
    return await files.describe(caller, ref);
  } catch (error) {
    if (!(error instanceof SkillError && error.code === 'NOT_FOUND')) throw error;
  }
  try {
    return await files.store(caller, { name, type, size, ref }, content.open());
  } catch (error) {
    if (!(error instanceof SkillError && error.code === 'STORE_UNAVAILABLE')) throw error;
    // Another process is writing under this reference, or died while it did.
    return files.store(caller, { name, type, size }, content.open());
  }
}
