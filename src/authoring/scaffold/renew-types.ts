import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SkillError } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import { type EditorSchemas, writeEditorSchemas } from './editor-schemas.js';
import { findSkills } from './project-skills.js';
import { refreshTypes, TYPES_FILE } from './skill-types.js';

/** Opens the project, and gives those of these skills that load, with the schemas in their code. */
export type ReadWithCode = (refs: string[]) => Promise<(Skill | undefined)[]>;

/** Renews the editor's schemas, and the types of the skill `id` or of all that have them. Gives the files written. */
export async function renewTypes(
  dir: string,
  id: string | undefined,
  schemas: EditorSchemas,
  readWithCode: ReadWithCode,
): Promise<string[]> {
  const written = writeEditorSchemas(dir, schemas);
  const skills = (await findSkills(dir)).filter((skill) => id === undefined || skill.id === id);
  if (id !== undefined && skills.length === 0) {
    throw new SkillError(
      'SKILL_NOT_FOUND',
      `There is no skill ${JSON.stringify(id)}. "skillyard list" shows them all.`,
    );
  }
  const wanted = skills
    .map((skill) => ({ ...skill, ref: skill.unreadRef() }))
    .filter(({ folder, ref }) => !ref || id !== undefined || existsSync(join(dir, folder, TYPES_FILE)));
  const refs = wanted.flatMap(({ ref }) => ref ?? []);
  const withCode = refs.length > 0 ? await readWithCode(refs) : [];
  const broken: string[] = [];
  for (const { folder, ref, manifest: stated } of wanted) {
    const manifest = ref ? withCode.find((skill) => skill?.folder === folder)?.manifest : stated;
    if (!manifest) broken.push(folder);
    else if (refreshTypes(dir, folder, manifest, id !== undefined)) written.push(`${folder}/${TYPES_FILE}`);
  }
  if (broken.length > 0) {
    throw new SkillError(
      'SKILL_UNAVAILABLE',
      `No types for ${broken.join(', ')}: "skillyard check" says what is wrong there.`,
    );
  }
  return written;
}
