import { closeSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LockMode } from './flock.js';

// The lock is on the project's folder itself, so it outlasts the removal of .skillyard/, and ends with its process.

/** Another process's test holds the lock for an instant. */
const TRIES = 5;
const RETRY_MS = 10;

/** Marks the project's database as in use, and gives the function that ends that. */
export async function holdProject(dir: string): Promise<() => void> {
  for (let tries = 0; tries < TRIES; tries++) {
    const fd = await openLocked(dir, 'shared');
    if (fd !== undefined) return () => closeSync(fd);
    await sleep(RETRY_MS);
  }
  return () => {};
}

export async function isProjectHeld(dir: string): Promise<boolean> {
  for (let tries = 0; tries < TRIES; tries++) {
    if (await canLock(dir, 'exclusive')) return false;
    await sleep(RETRY_MS);
  }
  // If this fails too, the file system has no locks, or the lock is some other program's.
  return canLock(dir, 'shared');
}

async function canLock(dir: string, mode: LockMode): Promise<boolean> {
  const fd = await openLocked(dir, mode);
  if (fd !== undefined) closeSync(fd);
  return fd !== undefined;
}

async function openLocked(dir: string, mode: LockMode): Promise<number | undefined> {
  let fd: number | undefined;
  try {
    const { tryLock } = await import('./flock.js');
    fd = openSync(dir, 'r');
    if (tryLock(fd, mode)) return fd;
  } catch {
    // Windows has no such lock, and there an open database cannot be removed.
  }
  if (fd !== undefined) closeSync(fd);
  return undefined;
}
