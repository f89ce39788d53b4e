import { quote } from '../../config/yaml/finding.js';
import { SkillError } from '../../core/errors.js';
import { SKILLS } from '../../core/layout.js';
import { apply, type Project } from './installed.js';
import { LOCKFILE, readLock } from './lockfile.js';

/** `ref` is a name, `name@version` or a folder. */
export async function uninstall(
  project: Project,
  ref: string,
  force: boolean,
): Promise<{ folder: string; kept: string | undefined }> {
  const all = Object.entries(readLock(project.dir).packages);
  const [match, ...rivals] = all.filter(([folder, { name, version }]) =>
    [name, `${name}@${version}`, folder, `${folder}/`].includes(ref),
  );
  if (!match) {
    const known =
      all.length > 0
        ? `It has ${all
            .slice(0, 20)
            .map(([, { name }]) => name)
            .join(', ')}. `
        : '';
    throw new SkillError(
      'NOT_FOUND',
      `${quote(ref)} is not in ${LOCKFILE}. ${known}To remove a skill of your own, delete its folder under ${SKILLS}/.`,
    );
  }
  const [folder, expected] = match;
  if (rivals.length > 0) {
    const folders = [match, ...rivals].map(([one]) => one).join(' and ');
    throw new SkillError('INVALID_INPUT', `${quote(ref)} is installed in ${folders}. Name one of these folders.`);
  }
  return { folder, kept: await apply(project, { folder, expected, next: undefined, force }) };
}
