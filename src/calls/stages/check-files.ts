import type { Files } from '../../access/files/files.js';
import type { Skill } from '../../skill/skill.js';
import type { Stage } from '../stage.js';

export function checkFiles(_skill: Skill, _files: Files): Stage {
  return (next) => next;
}
