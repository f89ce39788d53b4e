import { describeRemovedRole } from '../config/restrictions.js';
import type { Settings } from '../config/settings.js';
import { operator } from '../core/caller.js';
import type { Log } from '../core/log.js';
import type { Tokens } from './tokens.js';

/** Tells of each role that has left the settings and still denies something to an active token. */
export async function warnOfRemovedRoles({ removedRoles }: Settings, tokens: Tokens, log: Log): Promise<void> {
  if (!removedRoles) return;
  // The store's failures are reported by whatever needs it.
  const all = await tokens.list(operator('library')).catch(() => []);
  const held = new Set(all.flatMap(({ status, roles }) => (status === 'active' ? roles : [])));
  for (const [name, rules] of Object.entries(removedRoles))
    if (held.has(name)) log({ level: 'warn', message: describeRemovedRole(name, rules) });
}
