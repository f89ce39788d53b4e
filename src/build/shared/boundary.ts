import { statSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import { isLeftOut, MANIFEST, PACKAGES_LOCKFILE } from '../../core/layout.js';
import { type Disk, isInside } from './disk.js';
import { foreignOrigin } from './origin.js';

/** An import that is not followed. The message is a clause whose subject is the import. */
export class Refusal extends Error {
  readonly fix: string;

  constructor(message: string, fix: string) {
    super(message);
    this.fix = fix;
  }
}

const SETTINGS = ['skillyard.yaml', 'cli-config.yaml', PACKAGES_LOCKFILE];
const USE_CONFIG = 'Give the skill what it needs through "config" or "required_secrets".';

/** Throws a `Refusal` unless the path, and what it leads to, may be read for a skill. Gives its real path. */
export function admit(disk: Disk, project: string, path: string): string {
  return disk.once(`admit ${path}`, (disk) => {
    checkName(disk.root, path, 'is');
    const real = disk.real(path);
    checkName(disk.root, real, 'is a link to what is');
    const stats = disk.stat(real);
    // The settings may themselves be a link, and a hard link has no target to judge.
    const isSame = (name: string): boolean => {
      // Not through `disk`, since an edit to the settings is no edit to the code.
      const other = statSync(join(project, name), { throwIfNoEntry: false });
      return other !== undefined && other.ino === stats?.ino && other.dev === stats.dev;
    };
    if ([...SETTINGS, '.env'].some(isSame)) throw new Refusal("is the project's settings", USE_CONFIG);
    if (isInside(disk.real(join(project, '.skillyard')), real))
      throw new Refusal("is in the project's state folder", USE_CONFIG);
    const origin = foreignOrigin(disk, project, stats?.isDirectory() ? real : dirname(real));
    if (origin) {
      const fix = 'Call that skill through "dependencies", or copy the code into the project.';
      throw new Refusal(`belongs to a skill that ${origin}`, fix);
    }
    return real;
  });
}

function checkName(root: string, path: string, verb: string): void {
  if (!isInside(root, path)) {
    const fix = 'Move it inside, or publish it as a package.';
    throw new Refusal(`${verb} outside the project and its workspace`, fix);
  }
  const names = relative(root, path).toLowerCase().split(sep);
  // Kubernetes mounts each file as a link into a folder whose name starts with two dots.
  const hidden = names.find((name) => isLeftOut(name) && !/^\.\.\d{4}_/.test(name));
  if (hidden === 'node_modules') throw new Refusal(`${verb} in node_modules`, 'Import the package by its name.');
  if (hidden !== undefined) {
    const fix = `Move code to a path with no leading dot. For values, use "config" or "required_secrets".`;
    throw new Refusal(`${verb} a dotfile or in a dot-folder, which no skill is given`, fix);
  }
  if ([...SETTINGS, MANIFEST].includes(basename(path).toLowerCase()))
    throw new Refusal(`${verb} a file of settings`, USE_CONFIG);
}
