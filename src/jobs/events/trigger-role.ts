import type { Settings } from '../../config/settings.js';
import type { Problem } from '../../core/problem.js';
import type { Skill } from '../../core/skill.js';

/** There is no default: whoever can add a skill could otherwise run it with rights that nobody gave. */
export function triggerRoleOf(id: string, { skills, triggers }: Settings): string | undefined {
  return (Object.hasOwn(skills, id) ? skills[id]?.trigger_role : undefined) ?? triggers.role;
}

export function triggerProblems({ id, folder, manifest }: Skill, settings: Settings): Problem[] {
  if (manifest.triggers.length === 0 || triggerRoleOf(id, settings) !== undefined) return [];
  return [
    {
      severity: 'warning',
      file: `${folder}/skill.yaml`,
      message: 'Its triggers cannot run it, because no role is named for them.',
      fix: `Set triggers.role, or skills.${id}.trigger_role, in skillyard.yaml.`,
    },
  ];
}
