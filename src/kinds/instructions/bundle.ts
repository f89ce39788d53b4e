import { type Dirent, existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { readBounded } from '../../config/read-bounded.js';
import { messageOf, SkillError } from '../../core/errors.js';
import { isLeftOut, isVirtualenv, MANIFEST, MANUAL, targetWithin } from '../../core/layout.js';
import type { Skill } from '../../core/skill.js';

export interface BundledFile {
  /** Absolute, with links resolved. */
  real: string;
  size: number;
  /** Changes whenever the content may have. */
  stamp: string;
}

/** These two are the limits of MCP's Skills extension. */
const MAX_FILES = 512;
const MAX_BYTES = 16 * 1024 * 1024;
const MAX_NAMES_READ = 5000;
/** Beside a skill.yaml, all else is the skill's code or configuration. */
const DOCUMENT_FOLDERS = ['references', 'assets'];
const CODE = /\.([cm]?[jt]sx?|py|node|wasm)$|(^|\/)package(-lock)?\.json$/i;

/**
 * The files that a skill's callers may read, by path, the shallowest first. Empty without a SKILL.md.
 * A caller's path is only ever looked up here, and never joined to a folder.
 */
export function listBundle(
  dir: string,
  skill: Skill,
  limits = { files: MAX_FILES, bytes: MAX_BYTES },
): Map<string, BundledFile> {
  const root = rootOf(dir, skill);
  const hasCode = !skill.traits.manualOnly;
  const files = new Map<string, BundledFile>();
  let bytes = 0;
  const add = (path: string, real: string | undefined): void => {
    const stats = real === undefined ? undefined : statSync(real, { throwIfNoEntry: false });
    if (!real || !stats?.isFile() || bytes + stats.size > limits.bytes || files.size >= limits.files) return;
    bytes += stats.size;
    files.set(path, { real, size: stats.size, stamp: `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` });
  };
  add(MANUAL, manualOf(root));
  if (files.size === 0) return files;

  const folders = [''];
  let names = 0;
  for (const prefix of folders) {
    const children = names < MAX_NAMES_READ ? childrenOf(`${root}/${prefix}`) : [];
    const all = children.map(({ name }) => name);
    names += all.length + 1;
    // At the top, a manifest may have come since the catalog last looked.
    if ((prefix !== '' || !hasCode) && all.includes(MANIFEST)) continue;
    if (prefix !== '' && isVirtualenv(all)) continue;
    for (const child of children.slice(0, MAX_NAMES_READ)) {
      const path = prefix + child.name;
      if (isLeftOut(child.name) || path === MANUAL) continue;
      if (hasCode && (prefix === '' ? !(child.isDirectory() && DOCUMENT_FOLDERS.includes(path)) : CODE.test(path)))
        continue;
      if (child.isDirectory()) folders.push(`${path}/`);
      else if (child.isFile()) add(path, `${root}/${path}`);
      // In a folder with code, a link could expose files that are not meant to be served.
      else if (!hasCode && child.isSymbolicLink()) add(path, ownTarget(root, path));
    }
  }
  return files;
}

/** Where the folder of a skill of the project in `dir` lies. */
export function rootOf(dir: string, { folder, placeOf }: Skill): string {
  return `${placeOf?.(folder) ?? dir}/${folder}`;
}

/** Where the folder's SKILL.md really lies, if it has one. */
export function manualOf(root: string): string | undefined {
  return targetWithin(root, `${root}/${MANUAL}`);
}

export function readBundled(id: string, path: string, real: string | undefined): Buffer {
  if (real === undefined) throw noSuchFile(id, path);
  try {
    return readBounded(real, MAX_BYTES, 'the limit');
  } catch (error) {
    const cause = (error as NodeJS.ErrnoException).code ?? messageOf(error);
    throw new SkillError('SKILL_UNAVAILABLE', `${path} of "${id}" cannot be read: ${cause}.`, { cause: error });
  }
}

export function noSuchFile(id: string, path: string): SkillError {
  return new SkillError('NOT_FOUND', `"${id.slice(0, 200)}" has no file ${JSON.stringify(path.slice(0, 200))}.`);
}

/** Where a link leads, unless that is out of the folder or into a skill that is nested in it. */
function ownTarget(root: string, link: string): string | undefined {
  const target = targetWithin(root, `${root}/${link}`);
  if (target === undefined) return undefined;
  const top = realpathSync(root);
  for (let folder = dirname(target); folder.length > top.length; folder = dirname(folder)) {
    if (existsSync(`${folder}/${MANIFEST}`)) return undefined;
  }
  return target;
}

function childrenOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch {
    // Discovery reports a folder that cannot be read.
    return [];
  }
}
