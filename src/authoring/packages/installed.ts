import { randomUUID } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Files } from '../../build/source.js';
import type { Limits } from '../../config/settings.js';
import { messageOf, SkillError } from '../../core/errors.js';
import { FOREIGN_MARK, FOREIGN_MARK_TEXT, isLeftOut, SKILLS } from '../../core/layout.js';
import { openStateFolder } from '../../store/state-folder.js';
import { TYPES_FILE } from '../scaffold/skill-types.js';
import { digestOfFiles } from './contents.js';
import { formatLock, LOCKFILE, type LockEntry, readLock } from './lockfile.js';
import { readFolder } from './read-folder.js';
import { writeFolder } from './write-folder.js';

export interface Project {
  dir: string;
  limits: Limits;
}

export interface FolderState {
  /** Both are undefined for a folder that is missing, or that no package could hold. */
  files?: Files;
  digest?: string;
  /** Why replacing it would lose someone's work. */
  ownWork?: string | undefined;
}

export interface Change {
  folder: string;
  /** What the lockfile said when the change was planned. */
  expected: LockEntry | undefined;
  /** Undefined removes the folder. Without files, only the lockfile changes. */
  next: { entry: LockEntry; files: Files | undefined } | undefined;
  force: boolean;
}

/** Made by tools, and made again when missing. */
const DISPOSABLE = ['node_modules', '__pycache__', '.DS_Store', TYPES_FILE, FOREIGN_MARK];
const STALE_TURN_MS = 30_000;

export function inspect({ dir, limits }: Project, folder: string, locked: LockEntry | undefined): FolderState {
  const path = join(dir, folder);
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return {};
  try {
    const { files, leftOut } = readFolder(path, limits);
    const digest = digestOfFiles(files);
    const extra = leftOut.find((name) => !DISPOSABLE.includes(basename(name)));
    // After a pull, the lockfile may be ahead of a folder that nobody has touched.
    const empty = files.size === 0 && leftOut.every((name) => isLeftOut(basename(name)));
    const untouched = empty || digest === locked?.digest || (locked && existsSync(receiptOf(dir, digest)));
    if (!untouched) return { files, digest, ownWork: locked ? 'has local edits' : 'was not installed from a package' };
    return { files, digest, ownWork: stats.isSymbolicLink() ? 'is a link' : extra && `holds ${extra}` };
  } catch {
    return { ownWork: 'holds what no package can' };
  }
}

export function guardOwnWork(folder: string, { ownWork }: FolderState, force: boolean): void {
  if (!ownWork || force) return;
  throw new SkillError(
    'INVALID_INPUT',
    `${folder} ${ownWork}, so it was left as it is. With --force, it is moved to ${SKILLS}/.replaced/ first.`,
  );
}

/** Changes a folder and the lockfile together, or neither. Returns where local work was moved, if there was any. */
export async function apply(project: Project, change: Change): Promise<string | undefined> {
  // Beside its target, so that a rename moves it. No catalog looks into a folder of this name.
  const staging = join(project.dir, dirname(change.folder), `.install-${randomUUID()}`);
  try {
    mkdirSync(staging, { recursive: true });
    try {
      const files = change.next?.files;
      if (files) writeFolder(join(staging, 'new'), new Map(files).set(FOREIGN_MARK, Buffer.from(FOREIGN_MARK_TEXT)));
      return await inTurn(project.dir, () => swap(project, change, staging));
    } finally {
      rmSync(staging, { recursive: true, force: true });
    }
  } catch (error) {
    if (error instanceof SkillError) throw error;
    throw new SkillError('STORE_UNAVAILABLE', `${change.folder} cannot be written: ${messageOf(error)}.`, {
      cause: error,
    });
  }
}

function swap(project: Project, { folder, expected, next, force }: Change, staging: string): string | undefined {
  const { dir } = project;
  const lock = readLock(dir);
  const before = formatLock(lock);
  if (JSON.stringify(lock.packages[folder]) !== JSON.stringify(expected)) {
    throw new SkillError('INVALID_INPUT', `Another command has changed ${folder} meanwhile. Run this one again.`);
  }
  const target = join(dir, folder);
  const moves: [from: string, to: string][] = [];
  let kept: string | undefined;
  if ((!next || next.files) && lstatSync(target, { throwIfNoEntry: false })) {
    // Looked at again, since it may have been edited while the person read.
    const state = inspect(project, folder, expected);
    guardOwnWork(folder, state, force);
    kept = state.ownWork && `${SKILLS}/.replaced/${basename(folder)}-${new Date().toISOString().replace(/[:.]/g, '')}`;
    if (kept) mkdirSync(dirname(join(dir, kept)), { recursive: true });
    moves.push([target, kept ? join(dir, kept) : join(staging, 'old')]);
  }
  if (next?.files) moves.push([join(staging, 'new'), target]);

  if (next) {
    lock.packages[folder] = next.entry;
    mkdirSync(dirname(receiptOf(dir, next.entry.digest)), { recursive: true });
    writeFileSync(receiptOf(dir, next.entry.digest), '');
  } else delete lock.packages[folder];
  const draft = join(dir, `.${LOCKFILE}.tmp`);
  try {
    if (formatLock(lock) !== before) {
      writeFileSync(draft, formatLock(lock), { flush: true });
      moves.push([draft, join(dir, LOCKFILE)]);
    }
    moveAll(moves);
  } finally {
    rmSync(draft, { force: true });
  }
  return kept;
}

function moveAll([move, ...rest]: [string, string][]): void {
  if (!move) return;
  renameSync(...move);
  try {
    moveAll(rest);
  } catch (error) {
    renameSync(move[1], move[0]);
    throw error;
  }
}

/** Two commands at once would each write the lockfile without the other's change. */
async function inTurn<Value>(dir: string, work: () => Value): Promise<Value> {
  const turn = join(openStateFolder(dir), 'installing');
  while (!mkdirSync(turn, { recursive: true })) {
    const since = statSync(turn, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Math.abs(Date.now() - since) > STALE_TURN_MS) rmSync(turn, { recursive: true, force: true });
    await delay(25);
  }
  try {
    return work();
  } finally {
    rmSync(turn, { recursive: true, force: true });
  }
}

/** Marks files as having come from a package. */
function receiptOf(dir: string, digest: string): string {
  return join(dir, '.skillyard/installed', digest.replace(':', '-'));
}
