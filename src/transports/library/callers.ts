import { type Caller, isPrintable, localModel, operator } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import { optionsOf } from './options.js';

/** A user of the program. Without roles, it may call every skill. */
export type User = string | { id: string; roles?: readonly string[]; tenant?: string };

export const SELF = Object.freeze(operator('library'));

const checkUser = optionsOf<Exclude<User, string>>('`as`', { id: 'text', roles: 'names', tenant: 'text' });

export function callerOf(as: User | undefined): Caller {
  if (as === undefined) return SELF;
  const { id, roles, tenant } = typeof as === 'string' ? { id: as } : checkUser(as);
  if (!id) throw new SkillError('INVALID_INPUT', "The option `as` takes a user's id, or { id, roles }.");
  if (!isPrintable(id) || !isPrintable(tenant ?? '')) {
    throw new SkillError(
      'INVALID_INPUT',
      'The id and tenant in `as` must be printable text. Remove control characters.',
    );
  }
  return { id, roles: roles ?? [], door: 'library', unrestricted: roles === undefined, ...(tenant && { tenant }) };
}

/** A model never acts as the operator. */
export function modelOf({ as, roles }: { as?: User; roles?: readonly string[] }): Caller {
  if (as !== undefined && roles !== undefined) {
    throw new SkillError('INVALID_INPUT', "Give a user's roles inside `as`: { as: { id, roles } }.");
  }
  if (as !== undefined) return callerOf(as);
  // An empty list, perhaps that of a user with no role, must not come to mean every skill.
  return roles?.length === 0 ? { ...localModel('library'), unrestricted: false } : localModel('library', roles);
}
