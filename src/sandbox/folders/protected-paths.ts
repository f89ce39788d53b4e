import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import type { Settings } from '../../config/settings.js';
import { isLeftOut, MANIFEST, MAX_DEPTH, SKILLS } from '../../core/layout.js';
import { packageFile } from '../../core/package-file.js';
import { placesOf } from '../programs/program-settings.js';

export interface Project {
  dir: string;
  stateDir: string;
  settings: () => Settings;
}

export type Protected = [path: string, what: string];

/** Skillyard, npm or git reads these to decide what to run. They are protected before they exist, too. */
const PROJECT_FILES = [
  ['cli-config.yaml', 'cli-config.yml', 'skillyard-lock.json', 'package.json', 'package-lock.json', 'node_modules'],
  ['.npmrc', '.git', '.github', '.venv'],
].flat();
const SYSTEM_FOLDERS = [
  '/etc',
  '/bin',
  '/sbin',
  '/lib',
  '/lib64',
  '/usr/bin',
  '/usr/sbin',
  '/usr/lib',
  '/usr/local/lib',
];

/** Where every skill's data is kept. */
export function dataRootOf({ dir, stateDir, settings }: Project): string {
  const given = settings().files.data_folder;
  return given === undefined ? join(stateDir, 'data') : pathFrom(dir, given);
}

/** A path as the operator writes it: relative to the project, or starting with `~`. */
export function pathFrom(dir: string, written: string): string {
  return resolve(dir, written.replace(/^~(?=$|[/\\])/, homedir));
}

/** What no skill may read. */
export function secretPaths(project: Project): Protected[] {
  const { dir, stateDir, settings } = project;
  const tokenFile = settings().secrets.vault?.token_file;
  return [
    [stateDir, "the project's .skillyard folder"],
    [dataRootOf(project), "the skills' data"],
    ...named(dir, ['skillyard.yaml', 'skillyard.yml', '.env']),
    ...(tokenFile === undefined ? [] : [[resolve(dir, tokenFile), "Vault's token file"] as Protected]),
    ['/proc', "the system's /proc"],
    ['/sys', "the system's /sys"],
    ['/dev/null', "the system's devices"],
  ];
}

/** What no skill may change, since it decides what runs. */
export function trustedPaths({ dir, settings }: Project): Protected[] {
  const searched = (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  searched.push(...placesOf(settings().programs, dir));
  return [
    ...named(dir, [SKILLS, ...PROJECT_FILES]),
    ...linksIn(join(dir, SKILLS), MAX_DEPTH).map((path): Protected => [path, `what a link in ${SKILLS}/ leads to`]),
    ...ownCode().map((path): Protected => [path, "Skillyard's own code"]),
    ...[process.execPath, ...searched, ...SYSTEM_FOLDERS].map((path): Protected => [path, "the machine's programs"]),
  ];
}

function named(dir: string, names: string[]): Protected[] {
  return names.map((name) => [join(dir, name), `the project's ${name}`]);
}

/** With every place where Node looks for its dependencies. */
function ownCode(): string[] {
  const paths = [packageFile('dist'), packageFile('package.json')];
  for (let folder = packageFile('dist'); folder !== dirname(folder); folder = dirname(folder)) {
    const modules = join(dirname(folder), 'node_modules');
    if (existsSync(modules)) paths.push(modules);
  }
  return paths;
}

/** The links by which skills, or their manifests, lie elsewhere. */
function linksIn(folder: string, depth: number): string[] {
  let entries;
  try {
    entries = readdirSync(folder, { withFileTypes: true }).filter(({ name }) => !isLeftOut(name));
  } catch {
    return [];
  }
  const searchesOn = depth > 0 && !entries.some(({ name }) => name === MANIFEST);
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    const below = searchesOn && !entry.isFile() ? linksIn(path, depth - 1) : [];
    return entry.isSymbolicLink() ? [path, ...below] : below;
  });
}
