import type { Caller } from '../skill/caller.js';
import { SkillError } from '../skill/errors.js';
import type { Settings } from '../skill/settings.js';
import type { Skill } from '../skill/skill.js';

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

/** Whether the caller's roles let it decide on other callers' calls to this skill. */
export function mayApprove(caller: Caller, _skill: Skill | undefined, _settings: Settings): boolean {
  return isAdmin(caller);
}

/** A caller sees only what it may call. `skill` is undefined when its manifest is broken. */
export function mayCall(caller: Caller, skill: Skill | undefined): boolean {
  return !caller.anonymous || skill?.manifest.auth_required === false;
}
