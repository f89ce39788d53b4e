import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { openCatalog } from '../../../catalog/catalog.js';
import type { Skill } from '../../../core/skill.js';
import { KINDS } from '../../../kinds/kinds.js';
import { openProjectSettings } from '../../../runtime/project-settings.js';
import { openStateFolder } from '../../../store/state-folder.js';

/**
 * The skills in a project's folders, by id and then version. A press of Tab must connect to nothing and run nothing,
 * so this reads manifests and leaves the store closed.
 */
export async function glanceAtSkills(dir: string): Promise<Skill[]> {
  if (!existsSync(join(dir, 'skills'))) return [];
  const quiet = { dir, log: (): void => {}, watch: false };
  try {
    const catalog = await openCatalog({
      kinds: KINDS,
      ...quiet,
      settings: await openProjectSettings(quiet),
      stateDir: openStateFolder(dir),
    });
    const skills = catalog.entries().flatMap(({ skill }) => skill ?? []);
    await catalog.close();
    return skills;
  } catch {
    // Shell completion prints no problems. "skillyard check" reports them.
    return [];
  }
}
