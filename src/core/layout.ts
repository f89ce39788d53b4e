import { realpathSync } from 'node:fs';
import { isAbsolute, relative, sep } from 'node:path';

export const SKILLS = 'skills';
export const MANIFEST = 'skill.yaml';
export const MANUAL = 'SKILL.md';
/** How many folders below `skills/` a skill may lie. */
export const MAX_DEPTH = 3;
export const DEFAULT_ENTRIES = ['index.ts', 'index.js', 'index.mjs', 'index.cjs', 'main.py'];

/** Names that are never searched, watched or copied. */
export function isLeftOut(name: string): boolean {
  return name.startsWith('.') || name === 'node_modules' || name === '__pycache__';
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
