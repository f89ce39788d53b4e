import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { discover } from '../../catalog/discover.js';
import { SkillError } from '../../core/errors.js';
import { MANIFEST, MANUAL, SKILLS } from '../../core/layout.js';

export interface PresentSkill {
  id: string;
  folder: string;
  /** Of its skill.yaml, or else its SKILL.md. */
  text: string;
}

/** The project's skills, broken ones too, and the folder for those of an import. Throws if a skill has that folder. */
export function surveyFor(dir: string, prefix: string): { present: PresentSkill[]; home: string } {
  const present = discover(SKILLS, false, { dir, enter: undefined }).skills.map(({ folder }) => {
    const text = readText(join(dir, folder, MANIFEST)) ?? readText(join(dir, folder, MANUAL)) ?? '';
    const id = /^id: *["']?([\w-]+)/m.exec(text)?.[1] ?? /^name: *["']?([\w-]+)/m.exec(text)?.[1] ?? basename(folder);
    return { id, folder, text };
  });
  const home = `${SKILLS}/${prefix}`;
  if (present.some(({ folder }) => folder === home))
    throw new SkillError('INVALID_INPUT', `${home} is a skill. Choose another --prefix.`);
  return { present, home };
}

/** With the line ends that git may have changed put back. */
export function readText(file: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(file)).replaceAll('\r\n', '\n');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}
