import { matches } from '../../auth/role-rules.js';
import type { SkillResolver } from '../../catalog/skill-resolver.js';
import { SkillError } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';

export type Effects = Pick<SkillResolver, 'hasEffects'>;

export function runsScripts({ manifest }: Skill): boolean {
  return manifest.script !== undefined;
}

/** Why a script that `runner` runs may not call `skill`, whoever its caller is. */
export function refusalOf(runner: Skill, skill: Skill, effects: Effects): SkillError | undefined {
  const { script, side_effect } = runner.manifest;
  if (runsScripts(skill)) return refused('A script cannot start another. Write its code in this one.', 'script');
  if (!script?.skills.some((rule) => matches(rule, { id: skill.id, skill })))
    return refused(`"${skill.id}" is not among the skills of "${runner.id}". Call it directly.`, 'script');
  if (!side_effect && effects.hasEffects(skill))
    return refused(`"${skill.id}" may have side effects, and "${runner.id}" only reads. Nothing ran.`, 'side_effect');
  return undefined;
}

function refused(message: string, cause: string): SkillError {
  return new SkillError('FORBIDDEN', message, { details: { cause } });
}
