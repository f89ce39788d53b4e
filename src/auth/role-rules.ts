import type { Settings } from '../config/settings.js';
import type { Skill } from '../core/skill.js';

/** A skill's folder. `skill` is undefined when its manifest is broken. */
export interface RuleTarget {
  id: string;
  skill: Skill | undefined;
}

/** Whether one of the named roles lists the target under `list`, and none denies it. A removed role only denies. */
export function rulesAdmit(
  { roles: defined, removedRoles = {} }: Pick<Settings, 'roles' | 'removedRoles'>,
  names: readonly string[],
  list: 'allow' | 'approve',
  target: RuleTarget,
): boolean {
  const roles = names.flatMap((name) => (Object.hasOwn(defined, name) ? (defined[name] ?? []) : []));
  const stillDenied = names.flatMap((name) => (Object.hasOwn(removedRoles, name) ? (removedRoles[name] ?? []) : []));
  return (
    roles.some((role) => role[list].some((rule) => matches(rule, target) === true)) &&
    [...roles.flatMap((role) => role.deny), ...stillDenied].every((rule) => matches(rule, target) === false)
  );
}

/** Undefined where it cannot be told, as with the tags of a broken manifest. */
export function matches(rule: string, { id, skill }: RuleTarget): boolean | undefined {
  const colon = rule.indexOf(':');
  if (colon === -1) return fits(rule, id);
  if (!skill) return undefined;
  const { tags, group } = skill.manifest;
  const names = rule.startsWith('tag:') ? tags : group === undefined ? [] : [group];
  return names.some((name) => fits(rule.slice(colon + 1), name));
}

/** `*` stands for any run of characters. */
function fits(pattern: string, written: string): boolean {
  const name = written.normalize('NFKC').toLowerCase();
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return name === first;
  if (!name.startsWith(first)) return false;
  let from = first.length;
  for (const part of middle) {
    const at = name.indexOf(part, from);
    if (at === -1) return false;
    from = at + part.length;
  }
  return name.slice(from).endsWith(last);
}
