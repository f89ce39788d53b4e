import { basename, dirname } from 'node:path';
import { idFromName } from '../../core/id-from-name.js';
import { isLeftOut, isSearched, MANIFEST, MANUAL, parentOf, SKILLS } from '../../core/layout.js';
import type { Lock, Source } from './lockfile.js';

// A collection is a folder or repository with no skill at its top. Its package holds its skills' folders and its licences.

const LICENCE = /^(licen[cs]e|copying|notice|third.party.notices)([.-].*)?$/i;

/** A misnamed one counts too, so that it is reported. */
export function isMarker(name: string): boolean {
  return name === MANIFEST || name.toLowerCase() === MANUAL.toLowerCase();
}

export function isLicence(name: string): boolean {
  return LICENCE.test(name);
}

/**
 * Takes the paths of a source's plain files. The function that it gives returns the folder of the outermost skill that
 * holds a path: empty for the top, and undefined for a path that the package leaves out.
 */
export function skillFolders(paths: string[]): (path: string) => string | undefined {
  const roots = new Set(paths.filter((path) => isMarker(basename(path))).map(parentOf));
  return (path) => {
    const names = path.split('/');
    for (const [at, name] of names.entries()) {
      const above = names.slice(0, at).join('/');
      if (roots.has(above)) return names.slice(at).some(isLeftOut) ? undefined : above;
      if (!isSearched(name)) return undefined;
    }
    return isLicence(basename(path)) ? parentOf(path) : undefined;
  };
}

/** Two repositories called `skills` must not pass for versions of each other. */
export function nameCollection(source: Source, fallback: string, lock: Lock): string {
  const origin = originOf(source);
  const installed = Object.values(lock.packages);
  const earlier = installed.find((entry) => entry.version === undefined && originOf(entry.source) === origin);
  if (earlier) return earlier.name;
  const own = (source.type === 'git' ? source.url.replace(/(\.git)?\/*$/, '') : origin).replaceAll(':', '/');
  const words = basename(own) === SKILLS ? [basename(dirname(own)), SKILLS] : [basename(own)];
  if (source.type === 'git' && source.path && basename(source.path) !== SKILLS) words.push(basename(source.path));
  const name = idFromName(source.type === 'archive' ? fallback : words.join('-')) ?? 'collection';
  const isTaken = (one: string): boolean => installed.some((entry) => entry.name === one);
  let free = name;
  for (let count = 2; isTaken(free); count++) free = `${name}-${count}`;
  return free;
}

function originOf(source: Source): string {
  if (source.type === 'git') return `${source.url.replace(/(\.git)?\/*$/, '')} ${source.path ?? ''}`;
  return source.type === 'market' ? source.url : source.path;
}
