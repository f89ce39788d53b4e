import { existsSync, statSync } from 'node:fs';
import { basename, isAbsolute, join, posix, relative, resolve, sep } from 'node:path';
import type { Files } from '../../build/source.js';
import { readBounded } from '../../config/read-bounded.js';
import { invalidInput, messageOf, SkillError } from '../../core/errors.js';
import { maxArchiveBytes, readPackage, type SkillPackage } from './archive.js';
import { digestOfFiles, pastLimit, type SizeLimits } from './contents.js';
import { readGit } from './git.js';
import { isGitAddress, parseGitAddress } from './git-address.js';
import type { Project } from './installed.js';
import type { Source } from './lockfile.js';
import { readFolder } from './read-folder.js';

/** For a folder or a commit, `name` is only what the source is called. */
export interface Fetched extends SkillPackage {
  source: Source;
  /** Paths of the source that were not taken, though a skill may need them. */
  skipped?: string[];
}

/** A release on a server, as a lockfile names it. */
export type RegistrySource = Extract<Source, { skill: string }>;

/** Downloads packages from a server that publishes them. */
export interface Registry {
  /** `ref` is an id or `id@range`. */
  download(url: string, ref: string, limits: SizeLimits): Promise<Fetched>;
  downloadLocked(source: RegistrySource, limits: SizeLimits): Promise<Fetched>;
}

export interface InstallTarget extends Project {
  registry: Registry;
}

export interface SourceRequest {
  text: string;
  ref?: string | undefined;
  path?: string | undefined;
  /** The URL of a marketplace. `text` then names one of its skills. */
  from?: string | undefined;
}

/** Reads what a person typed. A relative path starts at the working directory, and is stored from the project `dir`. */
export async function fetchSource({ text, ref, path, from }: SourceRequest, project: InstallTarget): Promise<Fetched> {
  const { dir, limits, registry } = project;
  if (from !== undefined) {
    if (ref === undefined && path === undefined) return registry.download(from, text.trim(), limits);
    throw invalidInput('--ref and --path do not go with --from. Name a version as ID@VERSION.');
  }
  const inner =
    posix
      .normalize(path ?? '.')
      .replace(/^\/|\/$/g, '')
      .replace(/^\.$/, '') || undefined;
  if (isGitAddress(text) && !existsSync(text)) {
    const address = parseGitAddress(text);
    if (ref !== undefined && address.ref !== undefined)
      throw invalidInput('Give the ref after "#" or with --ref, not both.');
    const request = { ...address, ref: ref ?? address.ref, path: inner };
    const { commit, ...tree } = await readGit(request, limits);
    return loose(inner ?? address.url, tree, { type: 'git', url: address.url, ref: request.ref, commit, path: inner });
  }
  if (ref !== undefined)
    throw invalidInput('--ref belongs to a git URL. For a repository on this machine, write file:// before its path.');
  const given = resolve(text);
  const stats = statSync(given, { throwIfNoEntry: false });
  // It may be a mistyped URL, with a token in it.
  if (!stats)
    throw missing(
      text.replace(/^.*@(?=[^@]*[/:])/s, '…@').replace(/\?.*/s, ''),
      'Name a package, a folder or a git URL, or a marketplace with --from.',
    );
  if (inner && !stats.isDirectory()) throw invalidInput('--path belongs to a folder or a git URL.');
  const local = join(given, inner ?? '');
  const fromProject = relative(dir, local).split(sep).join('/') || '.';
  const stored = isAbsolute(text) && /^\.\.(\/|$)/.test(fromProject) ? local : fromProject;
  return fetchLocked({ type: stats.isDirectory() ? 'folder' : 'archive', path: stored }, project);
}

/** Reads a source as the lockfile has it. */
export async function fetchLocked(source: Source, { dir, limits, registry }: InstallTarget): Promise<Fetched> {
  if (source.type === 'market') return registry.downloadLocked(source, limits);
  if (source.type === 'git') {
    const tree = await readGit({ ...parseGitAddress(source.url), ref: source.commit, path: source.path }, limits);
    return loose(source.path ?? source.url, tree, source);
  }
  const path = resolve(dir, source.path);
  if (!existsSync(path)) throw missing(path, 'Put it there, or install from where it is now.');
  try {
    if (source.type === 'archive') return { ...(await readArchive(path, limits)), source };
    return loose(path, readFolder(path, limits), source);
  } catch (error) {
    throw error instanceof SkillError ? error : invalidInput(`${path} cannot be read: ${messageOf(error)}.`);
  }
}

export async function readArchive(path: string, limits: SizeLimits): Promise<SkillPackage> {
  if (statSync(path).size > maxArchiveBytes(limits)) throw pastLimit('code_bytes', limits);
  return readPackage(readBounded(path, maxArchiveBytes(limits), 'the limit'), limits);
}

export function describeSource(source: Source): string {
  if (source.type === 'market') return `${source.url} ${source.skill}@${source.version}`;
  if (source.type !== 'git') return source.path;
  return [source.url, source.path, source.ref, `at ${source.commit.slice(0, 12)}`].filter(Boolean).join(' ');
}

function loose(origin: string, { files, skipped }: { files: Files; skipped: string[] }, source: Source): Fetched {
  const name =
    basename(origin)
      .replace(/\.git$/, '')
      .replace(/^\.+/, '') || 'skill';
  return { name, files, digest: digestOfFiles(files), source, skipped };
}

function missing(what: string, fix: string): SkillError {
  return new SkillError('NOT_FOUND', `There is no file or folder ${what}. ${fix}`);
}
