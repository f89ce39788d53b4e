import type { Secrets } from '../../access/secrets/secrets.js';
import type { Skill } from '../../skill/skill.js';
import type { Stage } from '../stage.js';

export function provideSecrets(_skill: Skill, _secrets: Secrets): Stage {
  return (next) => next;
}
