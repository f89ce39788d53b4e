import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { isInside } from './disk.js';

/** What a file says where its folder is a workspace. */
const DECLARATIONS = {
  'package.json': /"workspaces"\s*:\s*[[{]/,
  'pnpm-workspace.yaml': /^\W*packages\W*:/m,
  'pyproject.toml': /^\W*\[tool\.uv\.workspace\]/m,
};

/**
 * The nearest folder at or above the project that declares a workspace. The search ends at the
 * top of a git repository, and before a folder of another user's or one that holds much else, such as a home folder.
 */
export function findRoot(project: string): string | undefined {
  const broad = [homedir(), tmpdir()].map((folder) => (existsSync(folder) ? realpathSync.native(folder) : folder));
  const isBroad = (folder: string): boolean =>
    broad.some((other) => isInside(folder, other)) || /^(\/root|\/(home|Users)(\/[^/]+)?)$/.test(folder);
  const owner = statSync(project).uid;
  for (let folder = project; !isBroad(folder) && statSync(folder).uid === owner; folder = dirname(folder)) {
    if (declaresWorkspace(folder)) return folder;
    if (existsSync(join(folder, '.git')) || dirname(folder) === folder) break;
  }
  return undefined;
}

function declaresWorkspace(folder: string): boolean {
  return Object.entries(DECLARATIONS).some(([name, pattern]) => {
    const file = join(folder, name);
    return statSync(file, { throwIfNoEntry: false })?.isFile() && pattern.test(readFileSync(file, 'utf8'));
  });
}
