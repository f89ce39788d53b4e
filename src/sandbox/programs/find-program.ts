import { accessSync, constants, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { SkillError } from '../../core/errors.js';
import { runnablePaths, type SystemAccess, searchPath } from './system-grants.js';

/** Finds a program as a tree's `PATH` would, and makes sure that the tree may run it. */
export function findProgram(name: string, access: SystemAccess): string {
  const node = realpathSync.native(process.execPath);
  const found = findIn([...searchPath(access.places), ...(name === basename(node) ? [dirname(node)] : [])], name);
  const real = found && realpathSync.native(found);
  const runnable = [node, ...runnablePaths(access)];
  if (found && runnable.some((path) => `${real}/`.startsWith(join(path, '/')))) return found;
  const elsewhere = real ?? findIn(process.env.PATH?.split(':').filter(isAbsolute) ?? [], name);
  if (elsewhere === undefined) {
    throw new SkillError(
      'SKILL_UNAVAILABLE',
      `The program "${name}" is not installed. Install it, or if it lies outside /usr, add its folder to programs.places in skillyard.yaml.`,
    );
  }
  const folder = dirname(elsewhere);
  const place = basename(folder) === 'bin' ? dirname(folder) : folder;
  throw new SkillError(
    'SKILL_UNAVAILABLE',
    `The program "${name}" is at ${elsewhere}, where skills may run nothing. If that folder holds no secret, add it to skillyard.yaml: programs: { places: [${JSON.stringify(place)}] }.`,
  );
}

function findIn(folders: string[], name: string): string | undefined {
  return folders.map((folder) => join(folder, name)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
