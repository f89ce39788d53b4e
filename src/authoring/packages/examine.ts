import { join } from 'node:path';
import type { Files } from '../../build/source.js';
import { openCatalog } from '../../catalog/catalog.js';
import type { Entry } from '../../catalog/catalog-entry.js';
import type { Limits } from '../../config/settings.js';
import { openSettings } from '../../config/settings-file.js';
import { isError } from '../../config/yaml/finding.js';
import { SkillError } from '../../core/errors.js';
import { SKILLS } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import { formatProblem, type Problem } from '../../core/problem.js';
import { KINDS } from '../../kinds/kinds.js';
import { inScratch } from './scratch.js';
import { writeFolder } from './write-folder.js';

export interface PackagedSkill {
  /** Within the package: empty, or ending in a slash. */
  prefix: string;
  manifest: Manifest;
  /** Its code may hold schemas or its description, which `manifest` lacks. */
  unread?: boolean;
}

/**
 * Every skill that these files would serve from a folder of this name, the outermost first. The real catalog finds
 * them, so none can hide from a review. Their code is compiled and never run. Throws where one is broken.
 * With `onBrokenManual`, a broken SKILL.md goes to that instead, since it can run nothing.
 */
export function examine(
  files: Files,
  folderName: string,
  limits: Limits,
  onBrokenManual?: (problem: Problem) => void,
): Promise<PackagedSkill[]> {
  return inScratch(async (dir) => {
    const root = `${SKILLS}/${folderName}/`;
    writeFolder(join(dir, root), files);
    const log = (): void => {};
    const defaults = await openSettings({ dir, log, watch: false });
    const settings = { ...defaults, current: { ...defaults.current, limits } };
    const catalog = await openCatalog({
      dir,
      kinds: KINDS,
      stateDir: join(dir, '.skillyard'),
      settings,
      log,
      watch: false,
    });
    try {
      const skills: PackagedSkill[] = [];
      const problems = catalog.problems.filter(({ file }) => file.startsWith(root));
      // Dependencies and config are left aside: they belong to the project that installs it.
      for (const { folder, read, kind, code } of catalog.entries() as Entry[]) {
        if (kind?.traits.sandboxed) await code.verify();
        problems.push(...read.problems.map((one) => ({ ...one, file: `${folder}/${one.file}` })), ...code.problems);
        const prefix = `${folder}/`.slice(root.length);
        if (read.manifest) skills.push({ prefix, manifest: read.manifest, ...(read.unread && { unread: true }) });
      }
      const errors = problems.filter(isError).map((one) => ({ ...one, file: one.file.slice(root.length) }));
      const fatal = errors.filter(({ file }) => !onBrokenManual || !/(^|\/)skill\.md$/i.test(file));
      if (fatal.length > 0) throw failureOf('The skill is broken.', fatal);
      for (const error of errors) onBrokenManual?.(error);
      return skills.sort((a, b) => (a.prefix < b.prefix ? -1 : 1));
    } finally {
      await catalog.close();
    }
  });
}

export function failureOf(headline: string, problems: Problem[]): SkillError {
  const lines = problems.map(formatProblem);
  return new SkillError('INVALID_INPUT', [headline, ...lines].join('\n'), { details: { problems: lines } });
}
