import { lstatSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parentOf, SKILLS } from '../../../core/layout.js';

/**
 * Which folders of the disk a skill's path led through, its own first. They tell someone's edit from a volume that
 * was swapped or unmounted, or a link whose target went away.
 */
export type MountFingerprint = { path: string; device: number; identity: string }[];

export function fingerprintOf(dir: string, folder: string): MountFingerprint {
  const fingerprint: MountFingerprint = [];
  for (let path = folder; path !== ''; path = parentOf(path)) {
    const found = identify(join(dir, path));
    fingerprint.push({ path, device: found?.device ?? -1, identity: found?.identity ?? '' });
  }
  return fingerprint;
}

/** Whether what is there now can have come by an edit. The skill's own folder may be a new one: `install` swaps it. */
export function isSameMount([own, ...above]: MountFingerprint, [ownNow, ...aboveNow]: MountFingerprint): boolean {
  return own?.device === ownNow?.device && above.every(({ identity }, at) => identity === aboveNow[at]?.identity);
}

/** For a skill that is gone: whether it was taken out of a folder that is itself still there. */
export function wasDeleted(dir: string, fingerprint: MountFingerprint): boolean {
  for (const { path, identity } of fingerprint.toReversed()) {
    const found = identify(join(dir, path));
    if (found?.identity === identity) continue;
    return !found && path !== SKILLS && isAbsent(join(dir, path));
  }
  return true;
}

function identify(path: string): { device: number; identity: string } | undefined {
  try {
    const { dev, ino, birthtimeMs } = statSync(path);
    // File systems reuse the inode number of a folder that was just deleted.
    return { device: dev, identity: `${dev} ${ino} ${birthtimeMs}` };
  } catch {
    return undefined;
  }
}

function isAbsent(path: string): boolean {
  try {
    return !lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return false;
  }
}
