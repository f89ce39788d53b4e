import type { Settings } from '../config/settings.js';
import type { Caller } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import { nearest } from '../core/nearest.js';
import type { Skill } from '../core/skill.js';
import { isReservedId } from './identity.js';
import { rulesAdmit } from './role-rules.js';

export function isAdmin(caller: Caller): boolean {
  return caller.roles.includes('admin');
}

export function requireAdmin(caller: Caller, action: string): void {
  if (!isAdmin(caller)) throw new SkillError('FORBIDDEN', `Only an admin may ${action}.`);
}

/** Anonymous callers cannot be told apart, so nothing that belongs to one caller is theirs. */
export function requireIdentity(caller: Caller, action: string): void {
  if (caller.anonymous) throw new SkillError('UNAUTHENTICATED', `Send a token to ${action}.`);
}

/** Throws `INVALID_INPUT` for a name that is neither `admin` nor a role of the settings. */
export function requireKnownRoles(names: readonly string[], { roles }: Settings): void {
  const known = ['admin', ...Object.keys(roles)];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  const [near] = nearest(unknown, known);
  const advice = near ? `Did you mean "${near}"?` : `Add it to "roles" in skillyard.yaml, or use ${known.join(', ')}.`;
  throw new SkillError('INVALID_INPUT', `There is no role ${JSON.stringify(unknown)}. ${advice}`);
}

/** Whether the caller's roles let it decide on other callers' calls to this skill. */
export function mayApprove(caller: Caller, skill: Skill | undefined, settings: Settings): boolean {
  if (isAdmin(caller)) return true;
  // A local model, a trigger or an anonymous caller is not a person, whatever role it has.
  if (!skill || isReservedId(caller.id)) return false;
  return rulesAdmit(settings, caller.roles, 'approve', { id: skill.id, skill });
}
