import { SkillError } from '../../core/errors.js';
import { MANIFEST, MANUAL } from '../../core/layout.js';
import type { PackagedSkill } from './examine.js';

export interface Identity {
  name: string;
  version: string | undefined;
  /** The folders that may have dependencies of their own: each empty, or ending in a slash. */
  roots: string[];
}

/** What a package of these skills is called. */
export function identify(skills: PackagedSkill[]): Identity {
  const [top] = skills;
  if (top?.prefix === '')
    return { name: top.manifest.id, version: top.manifest.version, roots: skills.map(({ prefix }) => prefix) };
  const found = skills.slice(0, 5).map(({ prefix }) => prefix.slice(0, -1));
  const hint = found.length > 0 ? `, such as ${found.join(', ')}` : '';
  throw new SkillError(
    'INVALID_INPUT',
    `There is no ${MANIFEST} or ${MANUAL} at the top. Name one skill's folder with --path${hint}.`,
  );
}
