import { realpathSync } from 'node:fs';
import { isAbsolute, relative, sep } from 'node:path';

export const SKILLS = 'skills';
export const MANIFEST = 'skill.yaml';
export const MANUAL = 'SKILL.md';
export const PACKAGES_LOCKFILE = 'skillyard-lock.json';
/** Lies in a folder that was installed or generated, and goes along when that is moved, copied or committed. */
export const FOREIGN_MARK = '.skillyard-foreign';
export const FOREIGN_MARK_TEXT = 'This skill was not written here, so it can import nothing from outside its folder.\n';
/** How many folders below `skills/` a package may be installed, a link is followed, and a skill.yaml may lie in another skill. */
export const MAX_DEPTH = 3;
/** How many folders below `skills/` a skill may lie. */
export const MAX_SKILL_DEPTH = 16;
export const DEFAULT_ENTRIES = ['index.ts', 'index.js', 'index.mjs', 'index.cjs', 'main.py'];

/** Names in a skill's folder that are no part of the skill. */
export function isLeftOut(name: string): boolean {
  return name.startsWith('.') || name === 'node_modules' || name === '__pycache__';
}

/** Of version control, of tools and of Skillyard itself. Kubernetes mounts a volume's files in folders that start with two dots. */
const NEVER_SEARCHED =
  /^(node_modules|__pycache__|\.(\..*|git|hg|svn|jj|venv|tox|(\w+_)?cache|trash.*|skillyard|replaced|install-.*))$/i;

/** Whether skills are looked for in a folder of this name. Collections keep theirs in folders such as `.curated`. */
export function isSearched(name: string): boolean {
  return !NEVER_SEARCHED.test(name);
}

export function isVirtualenv(names: readonly string[]): boolean {
  return names.includes('pyvenv.cfg');
}

/** Of a path such as `skills/team/echo`, for which it is 2. */
export function depthOf(folder: string): number {
  return folder.split('/').length - 1;
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf('/'), 0));
}

/** Where a link leads, if that is a part of `folder` that a snapshot may hold. */
export function targetWithin(folder: string, link: string): string | undefined {
  try {
    const target = realpathSync(link);
    const inside = relative(realpathSync(folder), target);
    // Kubernetes mounts each file as a link into a folder whose name starts with two dots.
    const hidden = inside.split(sep).some((name) => isLeftOut(name) && !/^\.\.[^.]/.test(name));
    return hidden || isAbsolute(inside) ? undefined : target;
  } catch {
    return undefined;
  }
}
