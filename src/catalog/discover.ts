import { type Dirent, readdirSync, realpathSync, statSync } from 'node:fs';
import { posix, relative, sep } from 'node:path';
import { type Finding, problemIn } from '../config/yaml/finding.js';
import { messageOf } from '../core/errors.js';
import {
  DEFAULT_ENTRIES,
  depthOf,
  isLeftOut,
  isSearched,
  isVirtualenv,
  MANIFEST,
  MANUAL,
  MAX_DEPTH,
  MAX_SKILL_DEPTH,
  SKILLS,
  targetWithin,
} from '../core/layout.js';
import type { Problem } from '../core/problem.js';

export interface SkillFolder {
  /** Relative to the project, with forward slashes. */
  folder: string;
  children: Dirent[];
  /** A SKILL.md in the folder of another. It may be only a sample or a template. */
  nested?: boolean;
}

/** What lies around a folder: no skill, only a SKILL.md, or a skill.yaml. */
export type Enclosure = false | 'instructions' | 'manifest';

export interface Discovery {
  skills: SkillFolder[];
  problems: Problem[];
}

export interface DiscoverOptions {
  dir: string;
  /** Called before a folder is read, so that a watcher misses nothing. It returns the way to stop watching. */
  enter: ((folder: string) => () => void) | undefined;
}

interface Position {
  around: Enclosure;
  /** In a dot-folder of the skill around it, which is no part of that skill. */
  inDotFolder: boolean;
}

const MEANT_AS_MANIFEST = /^\s*skills?\.(ya?ml|json)(\.txt|\.ya?ml)?\s*$|^skill\.md$/i;

/** Finds the skills in and below `folder`. */
export function discover(folder: string, around: Enclosure, options: DiscoverOptions): Discovery {
  const found: Discovery = { skills: [], problems: [] };
  search(folder, { around, inDotFolder: false }, options, found);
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

function search(folder: string, position: Position, options: DiscoverOptions, found: Discovery): void {
  const { around, inDotFolder } = position;
  const leave = inDotFolder ? undefined : options.enter?.(folder);
  const children = list(folder, options.dir, found);
  const names = children?.map(({ name }) => name) ?? [];
  if (!children || (isVirtualenv(names) && !names.includes(MANIFEST))) return leave?.();

  const depth = depthOf(folder);
  const marker = [MANIFEST, MANUAL].find((name) => names.includes(name));
  const linked =
    marker === MANUAL && !isNearTop(folder) && children.find(({ name }) => name === MANUAL)?.isSymbolicLink();
  if (linked && leadsOut(folder, options.dir)) return skipLink(`${folder}/${MANUAL}`, options.dir, found);
  const obstacle = marker && obstacleTo(folder, marker, position);
  const isSkill = marker && !obstacle;
  if (isSkill) found.skills.push({ folder, children, ...(around && marker === MANUAL && { nested: true }) });
  else if (obstacle && (around !== 'manifest' || depth <= MAX_DEPTH + 1))
    found.problems.push(problemIn(`${folder}/${marker}`, obstacle));
  if (!around && marker !== MANIFEST) found.problems.push(...nearMisses(folder, names, Boolean(marker)));

  // The files beside a skill.yaml are private, whether or not it is loaded.
  const own = marker === MANIFEST && depth > 0 ? 'manifest' : isSkill ? 'instructions' : false;
  const within = around === 'manifest' ? around : own || around;
  // Deep inside a skill's code there is nothing to find, only folders to watch.
  if (within === 'manifest' && depth > MAX_DEPTH && !options.enter) return;
  for (const child of children) {
    const dotted = isLeftOut(child.name);
    if (child.isFile() || !isSearched(child.name) || (dotted && within === 'manifest')) continue;
    const path = `${folder}/${child.name}`;
    const inner = { around: within, inDotFolder: inDotFolder || (dotted && within !== false) };
    if (child.isDirectory()) search(path, inner, options, found);
    else if (!child.isSymbolicLink() || within) continue;
    // Following only these also ends a loop of links.
    else if (!isNearTop(path)) skipLink(path, options.dir, found);
    else if (leadsToFolder(path, options.dir, found)) search(path, inner, options, found);
  }
}

/** At most `MAX_DEPTH` deep, and in no dot-folder. */
export function isNearTop(folder: string): boolean {
  return depthOf(folder) <= MAX_DEPTH && !folder.includes('/.');
}

/** Why the skill that this file declares is not loaded. */
function obstacleTo(
  folder: string,
  marker: string,
  { around, inDotFolder }: Position,
): Omit<Finding, 'path'> | undefined {
  const depth = depthOf(folder);
  if (depth === 0) return { message: 'A skill needs a folder of its own.', fix: 'Move its files to skills/<id>/.' };
  const severity = 'warning';
  if (inDotFolder || posix.basename(folder).startsWith('.') || (marker === MANIFEST && folder.includes('/.'))) {
    const message = 'This skill is hidden by the dot before the name of a folder, and is not loaded.';
    return { severity, message, fix: 'Remove the dot to load it, or move it out of skills/.' };
  }
  if (marker === MANUAL && around === 'manifest') {
    const message = `This lies among the private files of a skill that has a ${MANIFEST}, and is not loaded.`;
    return { severity, message, fix: 'Move it out of that folder if it is a skill.' };
  }
  const limit = marker === MANIFEST && around ? MAX_DEPTH : MAX_SKILL_DEPTH;
  if (depth <= limit) return undefined;
  const message = `This skill lies ${depth} folders below skills/, and is not loaded.`;
  return { severity: around ? severity : 'error', message, fix: `Move it to at most ${limit} deep.` };
}

function leadsOut(folder: string, dir: string): boolean {
  return targetWithin(`${dir}/${folder}`, `${dir}/${folder}/${MANUAL}`) === undefined;
}

/** Collections link each skill into a folder for each client. Such a skill is loaded once, from where it really lies. */
function skipLink(link: string, dir: string, found: Discovery): void {
  const isManual = posix.basename(link) === MANUAL;
  if (!isManual && !leadsToFolder(link, dir, found)) return;
  if (isFoundElsewhere(link, isManual, dir)) return;
  const message = 'This link is not followed, since it leads to no skill under skills/.';
  found.problems.push(problemIn(link, { severity: 'warning', message, fix: 'Put a copy in its place, or remove it.' }));
}

function isFoundElsewhere(link: string, isManual: boolean, dir: string): boolean {
  try {
    const names = relative(realpathSync(`${dir}/${SKILLS}`), realpathSync(`${dir}/${link}`)).split(sep);
    return names.every(isSearched) && (!isManual || names.at(-1) === MANUAL);
  } catch {
    return false;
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

function nearMisses(folder: string, names: string[], marked: boolean): Problem[] {
  const misnamed = names.filter((name) =>
    marked ? isMisnamedYaml(name) : name !== MANUAL && MEANT_AS_MANIFEST.test(name),
  );
  if (misnamed.length > 0 || marked) {
    const severity = folder.includes('/.') ? 'warning' : 'error';
    return misnamed.map((name) => {
      const fix = `Rename it to ${/\.md$/i.test(name) ? MANUAL : MANIFEST}.`;
      return problemIn(`${folder}/${name}`, { severity, message: 'This file is not read as a manifest.', fix });
    });
  }
  if (!isNearTop(folder) || !names.some((name) => DEFAULT_ENTRIES.includes(name))) return [];
  const message = `This folder has code but no ${MANIFEST}, so it is not a skill.`;
  return [problemIn(folder, { severity: 'warning', message, fix: `Add a ${MANIFEST} with an id and a description.` })];
}
