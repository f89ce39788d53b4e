import { constants, createReadStream, createWriteStream, lstatSync, openSync, readdirSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { basename, extname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Caller } from '../../core/caller.js';
import { messageOf, SkillError } from '../../core/errors.js';
import { isVirtualenv } from '../../core/layout.js';
import { pauser } from '../../core/pauser.js';
import type { Files } from '../../files/files.js';
import { typeOfName } from '../../files/media-types.js';
import type { OutputFile } from './schemas.js';
import type { Workspace } from './workspace.js';

/** Tools fill these, and nobody wants them back file by file. */
const NOT_RETURNED = /^(node_modules|__pycache__|\.git|\.(\w+_)?cache)$/;
const MAX_RETURNED = 32;
const SLICE_MS = 4;

/** A workspace's plain files by path, the shallowest first. */
export type Listing = Map<string, { size: number; stamp: string }>;

/** Follows no link. No command may be running. */
export async function listFiles(work: string): Promise<Listing> {
  const listing: Listing = new Map();
  const pause = pauser(SLICE_MS);
  const folders = [''];
  for (const prefix of folders) {
    const entries = readable(() => readdirSync(join(work, prefix), { withFileTypes: true })) ?? [];
    if (prefix !== '' && isVirtualenv(entries.map(({ name }) => name))) continue;
    for (const entry of entries) {
      const path = prefix + entry.name;
      if (entry.isDirectory() && !NOT_RETURNED.test(entry.name)) folders.push(`${path}/`);
      const stats = entry.isFile() ? readable(() => lstatSync(join(work, path))) : undefined;
      if (stats) listing.set(path, { size: stats.size, stamp: `${stats.ino} ${stats.size} ${stats.ctimeMs}` });
      await pause();
    }
  }
  return listing;
}

/** Puts the caller's files in the workspace, over any of the same name. Gives the names that they got. */
export async function placeFiles(
  files: Files,
  caller: Caller,
  refs: readonly string[],
  { root, work }: Workspace,
  maxBytes: number,
): Promise<string[]> {
  const infos = await Promise.all([...new Set(refs)].map((ref) => files.describe(caller, ref)));
  if (infos.reduce((sum, { size }) => sum + size, 0) > maxBytes) {
    const message = `These files take more than the ${maxBytes} bytes that your workspaces have left (files.data_bytes). Delete some files there first.`;
    throw new SkillError('TOO_LARGE', message, { details: { limit: 'files.data_bytes' } });
  }
  const names: string[] = [];
  const draft = join(root, 'incoming');
  for (const { ref, name: own } of infos) {
    let name = own;
    for (let n = 2; names.includes(name); n++) name = `${basename(own, extname(own))}-${n}${extname(own)}`;
    try {
      await pipeline(await files.read(caller, ref), createWriteStream(draft));
      // Unlike a write, a rename replaces a link and does not follow it.
      await rename(draft, join(work, name));
    } catch (cause) {
      await rm(draft, { force: true });
      if (cause instanceof SkillError) throw cause;
      const { code } = cause as NodeJS.ErrnoException;
      const why = code === 'EISDIR' ? 'it has a folder of that name' : (code ?? messageOf(cause));
      throw new SkillError('INVALID_INPUT', `${JSON.stringify(name)} cannot be put in the workspace: ${why}.`, {
        cause,
      });
    }
    names.push(name);
  }
  return names;
}

/** Stores what a command made or changed as the caller's files. Adds to `notes` what it leaves out. */
export async function returnFiles(
  files: Files,
  caller: Caller,
  work: string,
  changed: [path: string, size: number][],
  notes: string[],
): Promise<OutputFile[]> {
  const returned: OutputFile[] = [];
  for (const [path, size] of changed.slice(0, MAX_RETURNED)) {
    let content;
    try {
      const fd = openSync(join(work, path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
      content = createReadStream('', { fd });
      const { ref } = await files.store(caller, { name: path, type: typeOfName(path), size }, content);
      returned.push({ path, ref, size });
    } catch (error) {
      content?.destroy();
      returned.push({ path, size });
      const why = error instanceof SkillError ? error.message : 'It cannot be read.';
      notes.push(`${path} stays in the workspace, with no reference. ${why}`);
    }
  }
  if (changed.length > MAX_RETURNED) {
    const more = changed.length - MAX_RETURNED;
    notes.push(
      `${more} more files changed, and stay in the workspace. To get one, touch it; for many, make an archive.`,
    );
  }
  return returned;
}

/** A command may lock a folder, or nest deeper than a path can name. */
function readable<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
