import { matches } from '../../auth/role-rules.js';
import type { Skill } from '../../core/skill.js';

/** Whether a shell's rules let it show this skill. Whether the caller may see the skill is a separate question. */
export function shows({ manifest }: Skill, skill: Skill): boolean {
  return manifest.shell?.skills.some((rule) => matches(rule, { id: skill.id, skill })) ?? false;
}
