import type { KeyObject } from 'node:crypto';
import { lstatSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, join, relative, resolve, sep } from 'node:path';
import { BuildFailure } from '../../build/build-failure.js';
import { LOCKFILE } from '../../build/dependency-plan.js';
import { PACKAGE } from '../../build/package-file.js';
import { SharedCode } from '../../build/shared/shared-code.js';
import type { Files } from '../../build/source.js';
import { gatherFolder } from '../../catalog/gather-folder.js';
import type { Limits } from '../../config/settings.js';
import { isError } from '../../config/yaml/finding.js';
import { messageOf, SkillError } from '../../core/errors.js';
import { MANIFEST } from '../../core/layout.js';
import type { SkillDetail } from '../../core/listing.js';
import { writeWhole } from '../../core/write-whole.js';
import { isPackage, writePackage } from './archive.js';
import { carryNpm, isReplaced } from './carry-npm.js';
import { digestOfFiles, EntryChecker } from './contents.js';
import { findCredentials, NOT_A_SECRET } from './credentials.js';
import { examine, failureOf } from './examine.js';
import { identify } from './identify.js';
import { notCarriedBy } from './libraries.js';
import { readFolder } from './read-folder.js';
import { signerOf } from './signature.js';
import { readArchive } from './sources.js';
import { withDescription } from './with-description.js';

export interface PackOptions {
  /** Both are absolute. With no `out`, the archive is named for the skill, in the working directory. */
  folder: string;
  out: string | undefined;
  /** The project that it lies in. With it, the code that the skill shares goes along. */
  projectDir?: string | undefined;
  /** The skill as its project shows it, with what the sandbox has read from its code. */
  shown?: SkillDetail | undefined;
  key?: KeyObject | undefined;
  limits: Limits;
  note: (message: string) => void;
}

export interface PackReport {
  name: string;
  version: string | undefined;
  skills: string[];
  file: string;
  digest: string;
  signer: string | undefined;
  files: number;
  dependencies: string[];
  /** Python requirements and MCP servers, which come from the registries of whoever installs it. */
  not_carried: string[];
  left_out: string[];
  bytes: number;
  /** All that the folder holds, and its dependencies where they are not installed in it. */
  folder_bytes: number;
  saved_bytes: number;
}

export async function pack(options: PackOptions): Promise<PackReport> {
  const { folder, key, limits } = options;
  const { files: own, leftOut } = readFolder(folder, limits);
  // Earlier packages that were saved in the skill's own folder.
  for (const [path, content] of own) {
    if (!(await isPackage(content))) continue;
    own.delete(path);
    leftOut.push(path);
  }
  const files = await withSharedCode(own, options);
  let folderBytes = leftOut.reduce((sum, path) => sum + sizeOf(join(folder, path)), 0) + sizeOfFiles(files);
  const skills = await examine(files, basename(folder), limits);
  if (options.shown && skills.some(({ prefix, unread }) => prefix === '' && unread)) addFromCode(files, options.shown);
  const { name, version, roots } = identify(skills);
  const out = options.out ?? resolve(`${[name, version].filter(Boolean).join('-')}.tgz`);
  await guardOutput(out, limits);

  const sources = roots.map((root): [string, Files] => [root, within(files, root)]);
  for (const [root, source] of sources) {
    for (const path of source.keys()) if (isReplaced(path)) files.delete(root + path);
  }
  const credentials = findCredentials(files);
  if (credentials.length > 0) {
    const fix = `Remove each, and use "required_secrets" instead. If one is harmless, write ${NOT_A_SECRET} on its line.`;
    throw failureOf(`Nothing was packed: the skill seems to hold credentials. ${fix}`, credentials);
  }
  const dependencies = new Set<string>();
  for (const [root, source] of sources) {
    const carried = await carry(root, source, options, source.get(PACKAGE) === own.get(root + PACKAGE));
    for (const [path, content] of carried?.files ?? []) files.set(root + path, content);
    for (const spec of carried?.specs ?? []) dependencies.add(spec);
    if (!leftOut.includes(`${root}node_modules`)) folderBytes += carried?.unpackedBytes ?? 0;
  }
  const checker = new EntryChecker(limits);
  for (const [path, content] of files) checker.check(path, content.length);

  const digest = digestOfFiles(files);
  const bytes = await writePackage({ name, files, digest }, key);
  save(out, bytes);
  return {
    name,
    version,
    skills: skills.map(({ manifest }) => manifest.id),
    file: out,
    digest,
    signer: key && signerOf(key),
    files: files.size,
    dependencies: [...dependencies],
    not_carried: notCarriedBy(files, skills),
    left_out: leftOut.sort(),
    bytes: bytes.length,
    folder_bytes: folderBytes,
    saved_bytes: Math.max(folderBytes - bytes.length, 0),
  };
}

async function withSharedCode(own: Files, { folder, projectDir: dir, limits }: PackOptions): Promise<Files> {
  if (dir === undefined) return new Map(own);
  const shared = new SharedCode({ dir, limits: () => limits });
  try {
    return (await gatherFolder(shared, relative(dir, folder).replaceAll(sep, '/'), own)).files;
  } catch (error) {
    throw error instanceof BuildFailure ? failureOf('The skill is broken.', error.problems) : error;
  }
}

/** The review of `install` runs no code, so the description must be in the manifest. */
function addFromCode(files: Files, { problems = [], description, input_schema }: SkillDetail): void {
  // The settings belong to the project that installs it.
  const errors = problems.filter((problem) => isError(problem) && problem.file !== 'skillyard.yaml');
  if (errors.length > 0) throw failureOf('The skill is broken.', errors);
  if (input_schema) files.set(MANIFEST, withDescription(files.get(MANIFEST) as Buffer, description));
}

/** `isOwn`: the package.json is the skill's, and was not written from the workspace's. */
async function carry(
  root: string,
  source: Files,
  { folder, limits, note }: PackOptions,
  isOwn: boolean,
): ReturnType<typeof carryNpm> {
  const carried = await carryNpm(source, limits).catch((error: unknown) => {
    throw error instanceof BuildFailure ? failureOf('The dependencies cannot be packed.', error.problems) : error;
  });
  if (!carried?.resolved) return carried;
  if (!isOwn) {
    note('No lockfile of the workspace covers its packages, so the next package may have other versions.');
    return carried;
  }
  // Without it, tomorrow's package would have other versions than today's.
  const lockfile = join(folder, root, LOCKFILE);
  try {
    writeFileSync(lockfile, carried.files.get(LOCKFILE) as Buffer, { flag: 'wx' });
  } catch (error) {
    throw new SkillError(
      'INVALID_INPUT',
      `The skill needs a ${LOCKFILE}, and none could be written: ${messageOf(error)}.`,
    );
  }
  note(`Wrote ${lockfile}, so that the next package has the same versions. Keep it with the skill.`);
  return carried;
}

async function guardOutput(out: string, limits: Limits): Promise<void> {
  const stats = lstatSync(out, { throwIfNoEntry: false });
  if (!stats || (stats.isFile() && stats.size === 0)) return;
  await readArchive(out, limits).catch(() => {
    throw new SkillError(
      'INVALID_INPUT',
      `${out} exists and is not a package, so it is not replaced. Name another file.`,
    );
  });
}

function save(out: string, bytes: Uint8Array): void {
  try {
    writeWhole(out, bytes, { flush: true });
  } catch (error) {
    throw new SkillError('INVALID_INPUT', `${out} cannot be written: ${messageOf(error)}.`);
  }
}

function within(files: Files, root: string): Files {
  return new Map(
    [...files].filter(([path]) => path.startsWith(root)).map(([path, content]) => [path.slice(root.length), content]),
  );
}

function sizeOfFiles(files: Files): number {
  return [...files.values()].reduce((sum, { length }) => sum + length, 0);
}

function sizeOf(path: string): number {
  const stats = lstatSync(path);
  return stats.isDirectory() ? readdirSync(path).reduce((sum, name) => sum + sizeOf(join(path, name)), 0) : stats.size;
}
