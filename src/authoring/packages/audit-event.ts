import type { AuditEvent } from '../../auth/audit.js';
import type { Caller } from '../../core/caller.js';
import { readLock } from './lockfile.js';
import { describeSource } from './sources.js';

/** For a folder that has just changed. It says what the lockfile now has there. */
export function packageEvent(
  actor: Caller,
  verb: 'installed' | 'updated' | 'restored' | 'removed',
  dir: string,
  folder: string,
): AuditEvent {
  const event = { actor, action: `package.${verb}`, subject: folder };
  const entry = readLock(dir).packages[folder];
  if (!entry) return event;
  const { name, version = null, digest, signer = null, source } = entry;
  return { ...event, detail: { name, version, digest, signer, source: describeSource(source) } };
}
