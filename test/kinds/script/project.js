import { ECHO, skill } from '../../support/project.js';

export function scriptSkill(id, manifest = {}) {
  const written = { id, description: `Runs a script (${id}).`, script: { skills: ['*'] }, ...manifest };
  return { [`skills/${id}/skill.yaml`]: JSON.stringify(written) };
}

export const ECHO_SKILL = skill('echo-back', ECHO, { side_effect: false });

/** Answers after `ms`, so that parallel calls end in a chosen order. */
export const SLOW_SKILL = skill(
  'slow',
  'module.exports = (input) => new Promise((resolve) => setTimeout(resolve, input.ms, input));',
  { side_effect: false },
);
