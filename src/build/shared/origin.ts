import { join, relative, sep } from 'node:path';
import { isObject } from '../../core/json.js';
import { FOREIGN_MARK, PACKAGES_LOCKFILE, SKILLS } from '../../core/layout.js';
import { parsePackageFile } from '../package-file.js';
import { type Disk, foldersUp } from './disk.js';

/** Why a folder holds code that was not written in the project, as a clause. Undefined if it was written there. */
export function foreignOrigin(disk: Disk, project: string, folder: string): string | undefined {
  return disk.once(`origin ${folder}`, (disk) => {
    const marked = foldersUp(folder, disk.root).some((above) => disk.stat(join(above, FOREIGN_MARK)));
    const path = `${fold(relative(project, folder).replaceAll(sep, '/'))}/`;
    if (path.startsWith(`${SKILLS}/@market/`)) return 'was submitted to the marketplace';
    if (path.startsWith(`${SKILLS}/`)) {
      const installed = installedFolders(disk, project);
      if (!installed) return `may have been installed (${PACKAGES_LOCKFILE} cannot be read)`;
      if (installed.some((one) => path.startsWith(`${one}/`))) return 'was installed';
    }
    return marked ? `was installed or generated (it has a ${FOREIGN_MARK} file)` : undefined;
  });
}

function installedFolders(disk: Disk, project: string): string[] | undefined {
  const file = join(project, PACKAGES_LOCKFILE);
  return disk.once('installed', (disk) => {
    if (!disk.stat(file)) return [];
    try {
      const { packages } = parsePackageFile(disk.read(file));
      if (!isObject(packages)) return undefined;
      const real = (folder: string): string => relative(project, disk.real(join(project, folder))).replaceAll(sep, '/');
      return Object.keys(packages).flatMap((folder) => [fold(folder), fold(real(folder))]);
    } catch {
      return undefined;
    }
  });
}

function fold(path: string): string {
  return path.normalize('NFC').toLowerCase();
}
