import { accessSync, constants, existsSync, mkdirSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import type { GrantedFolder } from '../../core/skill.js';
import { pathFrom, type Project, type Protected, secretPaths, trustedPaths } from './protected-paths.js';
import { isInside, Mounts, type Resolved, resolveLinks } from './real-paths.js';

const STATE_FOLDER = '.skillyard';

/**
 * Gives the real path of a folder that the operator has granted, or throws why no skill may have it. The words go on from
 * "The folder", and name no path of the machine, since callers read them.
 */
export function checkFolder(project: Project, { path, access }: GrantedFolder): string {
  const resolved = resolveLinks(pathFrom(project.dir, path));
  const { real } = resolved;
  const mounts = new Mounts();
  const refuseOverlap = (paths: Protected[], harm: string): void => {
    for (const [guarded, what] of paths) {
      const target = resolveLinks(guarded);
      const places = access === 'write' ? [target.real, ...target.links] : [target.real];
      if (places.some((place) => mounts.holds(real, place)))
        throw new Error(`holds ${what}, which no skill may ${harm}. Give a narrower folder, or one elsewhere.`);
      if (mounts.holds(target.real, real))
        throw new Error(`lies in ${what}, which no skill may ${harm}. Give a folder elsewhere.`);
    }
  };
  refuseOverlap(secretPaths(project), 'read');
  if (access === 'write') refuseOverlap(trustedPaths(project), 'change');
  if (real.split(sep).includes(STATE_FOLDER) || existsSync(join(real, STATE_FOLDER, '.gitignore')))
    throw new Error(`holds, or lies in, another project's ${STATE_FOLDER} folder. Give a folder elsewhere.`);
  if (leavesGrantedFolder(project, resolved))
    throw new Error(
      'is reached by a link out of another granted folder, where a skill may have put it. Give its real path.',
    );
  return real;
}

/** As `checkFolder`, and the folder can be used. One to write in is made if it is missing. */
export function openFolder(project: Project, folder: GrantedFolder): string {
  const real = checkFolder(project, folder);
  const writes = folder.access === 'write';
  try {
    if (writes) mkdirSync(real, { recursive: true });
    if (statSync(real).isDirectory()) {
      accessSync(real, constants.R_OK | constants.X_OK | (writes ? constants.W_OK : 0));
      return real;
    }
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    if (code === 'ENOENT') throw new Error('does not exist. Make it, or correct the path.', { cause });
    if (code !== 'EEXIST' && code !== 'ENOTDIR')
      throw new Error(`is closed to Skillyard's user (${code}). Let that user ${folder.access} it.`, { cause });
  }
  throw new Error('is a file. Give the folder that holds it.');
}

function leavesGrantedFolder({ dir, settings }: Project, { real, links }: Resolved): boolean {
  if (links.length === 0) return false;
  const written = new Set(Object.values(settings().skills).flatMap(({ folders = {} }) => Object.values(folders)));
  return [...written]
    .map((path) => resolveLinks(pathFrom(dir, path)).real)
    .filter((other) => !isInside(resolveLinks(dir).real, other))
    .some((other) => !isInside(real, other) && links.some((link) => isInside(link, other)));
}
