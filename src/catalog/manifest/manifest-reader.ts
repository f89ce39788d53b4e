import type { Dirent } from 'node:fs';
import { posix } from 'node:path';
import { PACKAGE, parsePackageFile, unreadablePackageFile } from '../../build/package-file.js';
import { readBounded } from '../../config/read-bounded.js';
import { type Finding, isError, problemIn } from '../../config/yaml/finding.js';
import { messageOf } from '../../core/errors.js';
import type { Json, JsonObject } from '../../core/json.js';
import { DEFAULT_ENTRIES, MANIFEST, MANUAL, targetWithin } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import type { Exported } from '../../core/messages.js';
import type { Problem } from '../../core/problem.js';
import type { FromCode } from '../../core/skill.js';
import { digestOf } from '../../store/digest.js';
import type { DiskCache } from '../../store/disk-cache.js';
import { isMisnamedYaml, type SkillFolder } from '../discover.js';
import { type CheckedManifest, kindIn, type ManifestKind } from './manifest-kind.js';

export interface ResolvedConfig {
  config: JsonObject;
  problems: Finding[];
}

export interface ReadManifest extends CheckedManifest {
  /** Of the text that it was read from. */
  digest?: string;
  /** The config when the operator gives none. It is kept here so that a start needs no validator. */
  defaults?: ResolvedConfig;
  /** Where all that it lacks is a description, which its code may give: the manifest with a placeholder. */
  undescribed?: ReadManifest;
  /** The schemas in its code are missing from `manifest`. The cause of an interruption may pass by itself. */
  unread?: 'pending' | 'failed' | 'interrupted';
  /** The digest of the snapshot that its code's schemas were read from. */
  snapshot?: string;
  fromCode?: FromCode;
}

const PLACEHOLDER: Exported = { sides: [], description: 'Its code describes it.', parsesInput: false };

export interface ReadOptions {
  dir: string;
  kinds: readonly ManifestKind[];
  cache: DiskCache<ReadManifest>;
  maxBytes: number;
}

/** Never rejects. It loads the parser and the checks only for text that the cache does not know. */
export async function readManifest({ folder, children }: SkillFolder, options: ReadOptions): Promise<ReadManifest> {
  const { kinds, cache } = options;
  if (!children.some(({ name }) => name === MANIFEST)) return readManual({ folder, children }, options);
  try {
    const { digest, check } = openYaml({ folder, children }, options);
    const known = cache.get(digest);
    if (known) return known;
    const read = await check();
    const other = read.manifest || read.remains?.description !== undefined ? undefined : await check(PLACEHOLDER);
    if (other?.manifest && kindIn(kinds, other.manifest).traits.ownCode) read.undescribed = other;
    cache.set(digest, read);
    return read;
  } catch (error) {
    return unreadable(MANIFEST, error);
  }
}

/** As `readManifest`, with what the code in the file `entry` exports. */
export async function readWithExported(
  source: SkillFolder,
  options: ReadOptions,
  exported: Exported,
  entry: string,
): Promise<ReadManifest> {
  try {
    return await openYaml(source, options).check(exported, entry.replace(/(\.[cm]?[jt]s)\.[cm]js$/, '$1'));
  } catch (error) {
    return unreadable(MANIFEST, error);
  }
}

function openYaml(
  { folder, children }: SkillFolder,
  { dir, kinds, maxBytes }: ReadOptions,
): { digest: string; check: (exported?: Exported, entry?: string) => Promise<ReadManifest> } {
  const root = `${dir}/${folder}`;
  const bytes = readOwn(root, children.find(({ name }) => name === MANIFEST) as Dirent, maxBytes);
  const { version: packageVersion, problem } = readPackageVersion(root, children, maxBytes);
  const digest = digestOf([bytes, packageVersion ?? '', problem?.message ?? '']);
  const check = async (exported?: Exported, entry = MANIFEST): Promise<ReadManifest> => {
    const { checkYaml } = await import('./check-manifest.js');
    const checked = await checkYaml(kinds, bytes, packageVersion, problem, exported && { exported, entry });
    return { ...checked, digest, defaults: checked.manifest && (await resolveConfigOf(checked.manifest, {})) };
  };
  return { digest, check };
}

/** For a nested SKILL.md that does not load. Skills about writing skills carry such files as samples. */
export function asSampleWarnings(folder: string, { problems }: ReadManifest): Problem[] {
  return problems.filter(isError).map((problem) => ({
    ...problem,
    severity: 'warning',
    file: `${folder}/${problem.file}`,
    message: `This is served as a file of the skill around it, and not as a skill. ${problem.message}`,
  }));
}

export async function resolveConfigOf(manifest: Manifest, given: JsonObject, typed?: Json): Promise<ResolvedConfig> {
  if (Object.keys({ ...manifest.config_schema, ...given }).length === 0) return { config: {}, problems: [] };
  const { resolveConfig } = await import('../../schema/config.js');
  return resolveConfig(manifest.config_schema, given, typed);
}

async function readManual({ folder, children }: SkillFolder, options: ReadOptions): Promise<ReadManifest> {
  const { dir, kinds, cache, maxBytes } = options;
  const misnamed = children.find(({ name }) => isMisnamedYaml(name));
  if (misnamed) {
    // Served as instructions, the folder would give away its code, without the limits of its manifest.
    return refuse(MANUAL, `This is not served while ${misnamed.name} lies beside it.`, `Rename that to ${MANIFEST}.`);
  }
  try {
    const bytes = readOwn(`${dir}/${folder}`, children.find(({ name }) => name === MANUAL) as Dirent, maxBytes);
    const around = {
      folderName: posix.basename(folder),
      code: children.find(({ name }) => DEFAULT_ENTRIES.includes(name))?.name,
    };
    const digest = digestOf([bytes, MANUAL, around.folderName, around.code ?? '']);
    const known = cache.get(digest);
    if (known) return known;
    const checked = await kinds.find(({ traits }) => traits.manualOnly)?.checkManual?.(bytes, around);
    if (!checked) throw new Error(`no kind of skill is declared by ${MANUAL} alone`);
    const read = { ...checked, digest, defaults: { config: {}, problems: [] } };
    cache.set(digest, read);
    return read;
  } catch (error) {
    return unreadable(MANUAL, error);
  }
}

function unreadable(file: string, error: unknown): ReadManifest {
  const fix = 'Make it a readable file in this folder, within the limit.';
  return refuse(file, `The manifest cannot be read: ${messageOf(error)}.`, fix);
}

function refuse(file: string, message: string, fix: string): ReadManifest {
  return { lines: {}, problems: [problemIn(file, { message, fix })] };
}

function readOwn(root: string, file: Dirent, maxBytes: number): Buffer {
  const path = file.isSymbolicLink() ? targetWithin(root, `${root}/${file.name}`) : `${root}/${file.name}`;
  if (!path) throw new Error("it is a link that leaves the skill's folder");
  return readBounded(path, maxBytes, 'limits.manifest_bytes');
}

function readPackageVersion(
  root: string,
  children: Dirent[],
  maxBytes: number,
): { version?: string; problem?: Problem } {
  const file = children.find(({ name }) => name === PACKAGE);
  if (!file) return {};
  try {
    const { version } = parsePackageFile(readOwn(root, file, maxBytes));
    return typeof version === 'string' && version !== '' ? { version } : {};
  } catch (error) {
    return { problem: unreadablePackageFile(PACKAGE, error) };
  }
}
