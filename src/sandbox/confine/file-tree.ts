import { execFile } from 'node:child_process';
import { linkSync, mkdirSync, readdirSync, rmdirSync, unlinkSync } from 'node:fs';
import { copyFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';

/** Direct calls are quicker than the thread pool, so they run in slices between which other work gets a turn. */
const SLICE_MS = 2;

/** The file system has no hard links, or this file has all that it can take. */
const CANNOT_LINK = new Set(['EXDEV', 'EPERM', 'EMLINK', 'ENOTSUP', 'ENOSYS']);

/** Fills the folder `to` with hard links to the plain files under `from`. Stops early once `wanted` says no. */
export async function linkTree(from: string, to: string, wanted: () => boolean): Promise<void> {
  for await (const { name, kind } of walk(from)) {
    if (!wanted()) return;
    const [source, target] = [join(from, name), join(to, name)];
    if (kind === 'folder') mkdirSync(target);
    else if (kind === 'file' && !tryLink(source, target)) await copyFile(source, target);
  }
}

/** Unlike `fs.rm`, it does not flood the thread pool with a request for every file at once. */
export async function removeTree(root: string): Promise<void> {
  for await (const { name, kind } of walk(root)) {
    if (kind === 'end of folder') rmdirSync(join(root, name));
    else if (kind !== 'folder') unlinkSync(join(root, name));
  }
}

/**
 * Removes a folder that a skill wrote. The system's tools cope with folders that are locked or deeper than a path can
 * name, and follow no link, even one that is swapped in meanwhile.
 */
export async function removeUntrusted(root: string): Promise<void> {
  if (process.platform === 'win32') return rm(root, { recursive: true, force: true });
  const run = promisify(execFile);
  await run('rm', ['-rf', root]).catch(async () => {
    await run('chmod', ['-R', 'u+rwx', root]).catch(() => {});
    await run('rm', ['-rf', root]);
  });
}

interface Step {
  name: string;
  kind: 'folder' | 'end of folder' | 'file' | 'other';
}

async function* walk(root: string): AsyncGenerator<Step> {
  let sliceEnd = performance.now() + SLICE_MS;
  for (const step of stepsIn(root, '')) {
    yield step;
    if (performance.now() < sliceEnd) continue;
    await setImmediate();
    sliceEnd = performance.now() + SLICE_MS;
  }
}

/** Never follows a symbolic link. */
function* stepsIn(root: string, folder: string): Generator<Step> {
  for (const entry of readdirSync(join(root, folder), { withFileTypes: true })) {
    const name = join(folder, entry.name);
    yield { name, kind: entry.isDirectory() ? 'folder' : entry.isFile() ? 'file' : 'other' };
    if (entry.isDirectory()) yield* stepsIn(root, name);
  }
  yield { name: folder, kind: 'end of folder' };
}

function tryLink(source: string, target: string): boolean {
  try {
    linkSync(source, target);
    return true;
  } catch (error) {
    if (CANNOT_LINK.has((error as NodeJS.ErrnoException).code ?? '')) return false;
    throw error;
  }
}
