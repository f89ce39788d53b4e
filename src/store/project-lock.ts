import { closeSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

// The lock is on the project's folder itself, so it outlasts the removal of .skillyard/, and ends with its process.

const SHARED = 1;
const EXCLUSIVE = 2;
const NO_WAIT = 4;
/** Another process's test holds the lock for an instant. */
const TRIES = 5;
const RETRY_MS = 10;

type Flock = (fd: number, operation: number) => number;
let loading: Promise<Flock> | undefined;

/** Marks the project's database as in use, and gives the function that ends that. */
export async function holdProject(dir: string): Promise<() => void> {
  for (let tries = 0; tries < TRIES; tries++) {
    const fd = await tryLock(dir, SHARED);
    if (fd !== undefined) return () => closeSync(fd);
    await sleep(RETRY_MS);
  }
  return () => {};
}

export async function isProjectHeld(dir: string): Promise<boolean> {
  for (let tries = 0; tries < TRIES; tries++) {
    if (await canLock(dir, EXCLUSIVE)) return false;
    await sleep(RETRY_MS);
  }
  // If this fails too, the file system has no locks, or the lock is some other program's.
  return canLock(dir, SHARED);
}

async function canLock(dir: string, mode: number): Promise<boolean> {
  const fd = await tryLock(dir, mode);
  if (fd !== undefined) closeSync(fd);
  return fd !== undefined;
}

async function tryLock(dir: string, mode: number): Promise<number | undefined> {
  try {
    loading ??= import('koffi').then(({ default: koffi }) => koffi.load(null).func('int flock(int, int)') as Flock);
    const flock = await loading;
    const fd = openSync(dir, 'r');
    if (flock(fd, mode | NO_WAIT) === 0) return fd;
    closeSync(fd);
  } catch {
    // Windows has no such lock, and there an open database cannot be removed.
  }
  return undefined;
}
