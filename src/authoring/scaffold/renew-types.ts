import { SkillError } from '../../core/errors.js';
import { type EditorSchemas, writeEditorSchemas } from './editor-schemas.js';
import { findSkills } from './project-skills.js';
import { refreshTypes, TYPES_FILE } from './skill-types.js';

/** Renews the editor's schemas, and the types of the skill `id` or of all that have them. Gives the files written. */
export async function renewTypes(dir: string, id: string | undefined, schemas: EditorSchemas): Promise<string[]> {
  const written = writeEditorSchemas(dir, schemas);
  const skills = (await findSkills(dir)).filter((skill) => id === undefined || skill.id === id);
  if (id !== undefined && skills.length === 0) {
    throw new SkillError(
      'SKILL_NOT_FOUND',
      `There is no skill ${JSON.stringify(id)}. "skillyard list" shows them all.`,
    );
  }
  for (const { folder, manifest } of skills) {
    if (manifest && refreshTypes(dir, folder, manifest, id !== undefined)) written.push(`${folder}/${TYPES_FILE}`);
  }
  const broken = skills.filter(({ manifest }) => !manifest).map(({ folder }) => folder);
  if (broken.length > 0) {
    throw new SkillError(
      'SKILL_UNAVAILABLE',
      `No types for ${broken.join(', ')}: "skillyard check" says what is wrong there.`,
    );
  }
  return written;
}
