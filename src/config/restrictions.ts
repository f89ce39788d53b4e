import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isObject } from '../core/json.js';
import { writeWhole } from '../core/write-whole.js';
import type { Settings } from './settings.js';

/** What the last good settings restricted. It is kept in the project's state, so that a restart forgets none of it. */
export interface Restrictions {
  /** Each one whose loss would widen access, in words. */
  inForce: string[];
  /** The `deny` rules by role, with those of the roles that have since left the file. */
  denies: Record<string, string[]>;
}

export const NO_RESTRICTIONS: Restrictions = { inForce: [], denies: {} };

export function restrictionsOf(settings: Settings, before: Restrictions): Restrictions {
  const denying = Object.entries(settings.roles).filter(([, { deny }]) => deny.length > 0);
  const inForce = [
    ...denying.flatMap(([name, { deny }]) => deny.map((rule) => `roles.${name}.deny "${rule}"`)),
    ...(settings.access.anonymous_role === undefined ? [] : ['access.anonymous_role']),
    ...(settings.limits.caller_calls_per_minute === undefined ? [] : ['limits.caller_calls_per_minute']),
    ...Object.entries(settings.skills).flatMap(([id, { allowed_hosts }]) =>
      allowed_hosts ? [`skills.${id}.allowed_hosts`] : [],
    ),
  ];
  const denies = Object.fromEntries(denying.map(([name, { deny }]) => [name, deny]));
  return { inForce, denies: { ...removedRoles(settings, before), ...denies } };
}

export function droppedBy(settings: Settings, before: Restrictions): string[] {
  const kept = new Set(restrictionsOf(settings, before).inForce);
  return before.inForce.filter((restriction) => !kept.has(restriction));
}

export function removedRoles({ roles }: Settings, { denies }: Restrictions): Restrictions['denies'] {
  return Object.fromEntries(Object.entries(denies).filter(([name]) => !Object.hasOwn(roles, name)));
}

export function describeRemovedRole(name: string, rules: readonly string[]): string {
  return `The role "${name}" has left skillyard.yaml, and still denies ${rules.join(', ')} to whoever holds it. To retire it, write "${name}: {}" under "roles".`;
}

/** Undefined where there is no usable record. */
export function readRestrictions(dir: string): Restrictions | undefined {
  try {
    const record = JSON.parse(readFileSync(recordPath(dir), 'utf8')) as Restrictions;
    const isWhole = isObject(record.denies) && [record.inForce, ...Object.values(record.denies)].every(Array.isArray);
    return isWhole ? record : undefined;
  } catch {
    return undefined;
  }
}

export function saveRestrictions(dir: string, restrictions: Restrictions): void {
  const path = recordPath(dir);
  if (!existsSync(dirname(path)) || isDeepStrictEqual(restrictions, readRestrictions(dir) ?? NO_RESTRICTIONS)) return;
  writeWhole(path, JSON.stringify(restrictions), { flush: true });
}

function recordPath(dir: string): string {
  return join(dir, '.skillyard', 'restrictions.json');
}
