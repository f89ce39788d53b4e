import { type Dirent, readdirSync, statSync } from 'node:fs';
import { problemIn } from '../config/yaml/finding.js';
import { messageOf } from '../core/errors.js';
import { DEFAULT_ENTRIES, depthOf, isLeftOut, isVirtualenv, MANIFEST, MANUAL, MAX_DEPTH } from '../core/layout.js';
import type { Problem } from '../core/problem.js';

export interface SkillFolder {
  /** Relative to the project, with forward slashes. */
  folder: string;
  children: Dirent[];
}

export interface Discovery {
  skills: SkillFolder[];
  problems: Problem[];
}

export interface DiscoverOptions {
  dir: string;
  /** Called before a folder is read, so that a watcher misses nothing. It returns the way to stop watching. */
  enter: ((folder: string) => () => void) | undefined;
}

/** How deep the search for misplaced manifests goes. It also ends a loop of links. */
const SEARCH_DEPTH = 8;
const MEANT_AS_MANIFEST = /^\s*skills?\.(ya?ml|json)(\.txt|\.ya?ml)?\s*$|^skill\.md$/i;

/** Finds the skills in and below `folder`. */
export function discover(folder: string, inSkill: boolean, options: DiscoverOptions): Discovery {
  const found: Discovery = { skills: [], problems: [] };
  search(folder, inSkill, options, found);
  return found;
}

/** Whether a file of this name affects how its folder is classified. */
export function marksFolder(name: string): boolean {
  return MEANT_AS_MANIFEST.test(name) || DEFAULT_ENTRIES.includes(name) || isVirtualenv([name]);
}

/** Beside a SKILL.md, a JSON file is another tool's. */
export function isMisnamedYaml(name: string): boolean {
  return MEANT_AS_MANIFEST.test(name) && /\.ya?ml/i.test(name);
}

function search(folder: string, inSkill: boolean, options: DiscoverOptions, found: Discovery): void {
  const leave = options.enter?.(folder);
  const children = list(folder, options.dir, found);
  const names = children?.map(({ name }) => name) ?? [];
  if (!children || (isVirtualenv(names) && !names.includes(MANIFEST))) return leave?.();

  const depth = depthOf(folder);
  const marker = names.includes(MANIFEST) ? MANIFEST : !inSkill && names.includes(MANUAL) && MANUAL;
  const isSkill = marker && depth >= 1 && depth <= MAX_DEPTH;
  if (isSkill) found.skills.push({ folder, children });
  else if (marker && depth <= (inSkill ? MAX_DEPTH + 1 : SEARCH_DEPTH))
    found.problems.push(misplaced(`${folder}/${marker}`, depth, inSkill));
  if (!inSkill && marker !== MANIFEST) found.problems.push(...nearMisses(folder, names, Boolean(marker)));

  const within = inSkill || Boolean(isSkill);
  // Deep inside a skill there is nothing to find, only folders to watch.
  if (within ? depth > MAX_DEPTH && !options.enter : depth >= SEARCH_DEPTH) return;
  for (const child of children) {
    if (isLeftOut(child.name) || child.isFile()) continue;
    const path = `${folder}/${child.name}`;
    const linked = child.isSymbolicLink() && !within && depth < MAX_DEPTH;
    if (child.isDirectory() || (linked && leadsToFolder(path, options.dir, found)))
      search(path, within, options, found);
  }
}

function list(folder: string, dir: string, found: Discovery): Dirent[] | undefined {
  try {
    return readdirSync(`${dir}/${folder}`, { withFileTypes: true });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    const message = `The folder cannot be read: ${messageOf(error)}.`;
    found.problems.push(problemIn(folder, { message, fix: 'Let the user that runs Skillyard read it.' }));
    return undefined;
  }
}

function leadsToFolder(link: string, dir: string, found: Discovery): boolean {
  try {
    return statSync(`${dir}/${link}`).isDirectory();
  } catch {
    found.problems.push(
      problemIn(link, { severity: 'warning', message: 'This link leads nowhere.', fix: 'Mend or remove it.' }),
    );
    return false;
  }
}

function misplaced(file: string, depth: number, inSkill: boolean): Problem {
  if (depth === 0) {
    return problemIn(file, { message: 'A skill needs a folder of its own.', fix: 'Move its files to skills/<id>/.' });
  }
  const message = `This skill lies ${depth} folders below skills/, and is not loaded.`;
  return problemIn(file, {
    severity: inSkill ? 'warning' : 'error',
    message,
    fix: `Move it to at most ${MAX_DEPTH} deep.`,
  });
}

function nearMisses(folder: string, names: string[], marked: boolean): Problem[] {
  const misnamed = names.filter((name) =>
    marked ? isMisnamedYaml(name) : name !== MANUAL && MEANT_AS_MANIFEST.test(name),
  );
  if (misnamed.length > 0 || marked) {
    return misnamed.map((name) => {
      const fix = `Rename it to ${/\.md$/i.test(name) ? MANUAL : MANIFEST}.`;
      return problemIn(`${folder}/${name}`, { message: 'This file is not read as a manifest.', fix });
    });
  }
  if (depthOf(folder) > MAX_DEPTH || !names.some((name) => DEFAULT_ENTRIES.includes(name))) return [];
  const message = `This folder has code but no ${MANIFEST}, so it is not a skill.`;
  return [problemIn(folder, { severity: 'warning', message, fix: `Add a ${MANIFEST} with an id and a description.` })];
}
