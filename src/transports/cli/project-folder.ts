import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { SKILLS } from '../../core/layout.js';
import { UsageError } from './usage.js';

const SETTINGS = 'skillyard.yaml';

/**
 * The project of a command that has no `--dir`. A skill's folder would open as an empty project and get a database of
 * its own, so it is refused.
 */
export function projectHere(): string {
  const here = process.cwd();
  const project = projectAround(here);
  if (project === undefined || holdsAny(here, [SETTINGS, SKILLS])) return here;
  throw new UsageError(`This folder is inside the skills of ${project}. Run the command there, or name it with --dir.`);
}

function projectAround(path: string): string | undefined {
  const parent = dirname(path);
  if (parent === path) return undefined;
  return basename(path) === SKILLS && holdsAny(parent, [SETTINGS, '.skillyard']) ? parent : projectAround(parent);
}

function holdsAny(folder: string, names: string[]): boolean {
  return names.some((name) => existsSync(join(folder, name)));
}
