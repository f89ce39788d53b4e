import { isReservedId } from '../../auth/identity.js';
import { isAdmin, requireIdentity } from '../../auth/permissions.js';
import type { MarketOptions } from './options.js';
import type { Caller } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';

export type Right = 'submit' | 'review' | 'install';

type RightsOptions = Pick<MarketOptions, 'settings' | 'audit'>;

export function hasRight({ settings }: RightsOptions, caller: Caller, right: Right): boolean {
  if (isAdmin(caller)) return true;
  // A local model, a trigger or an anonymous caller has no rights here, whatever its role.
  if (caller.anonymous || isReservedId(caller.id)) return false;
  const { market, roles } = settings();
  return market[right].some((role) => Object.hasOwn(roles, role) && caller.roles.includes(role));
}

export function requireRight(options: RightsOptions, caller: Caller, right: Right): void {
  requireIdentity(caller, 'use the marketplace');
  if (hasRight(options, caller, right)) return;
  const message = `Your roles may not ${right} skills here. An operator can list one of them under "market.${right}" in skillyard.yaml.`;
  throw refusal(options, caller, right, message);
}

/** Notes it in the audit log. */
export function refusal({ audit }: RightsOptions, actor: Caller, subject: string, message: string): SkillError {
  audit.note({ actor, action: 'market.refused', subject, detail: { message } });
  return new SkillError('FORBIDDEN', message);
}
