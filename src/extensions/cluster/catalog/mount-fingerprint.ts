import { lstatSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parentOf, SKILLS } from '../../../core/layout.js';

/**
 * Which folders of the disk a skill's path led through, its own first. They tell someone's edit from a volume that
 * was swapped or unmounted, or a link whose target went away.
 */
export type Footing = { path: string; device: number; identity: string }[];

export function footingOf(dir: string, folder: string): Footing {
  const footing: Footing = [];
  for (let path = folder; path !== ''; path = parentOf(path)) {
    const found = identify(join(dir, path));
    footing.push({ path, device: found?.device ?? -1, identity: found?.identity ?? '' });
  }
  return footing;
}

/** Whether what is there now can have come by an edit. The skill's own folder may be a new one: `install` swaps it. */
export function isSameGround([own, ...above]: Footing, [ownNow, ...aboveNow]: Footing): boolean {
  return own?.device === ownNow?.device && above.every(({ identity }, at) => identity === aboveNow[at]?.identity);
}

/** For a skill that is gone: whether it was taken out of a folder that is itself still there. */
export function wasDeleted(dir: string, footing: Footing): boolean {
  for (const { path, identity } of footing.toReversed()) {
    const found = identify(join(dir, path));
    if (found?.identity === identity) continue;
    return !found && path !== SKILLS && isAbsent(join(dir, path));
  }
  return true;
}

function identify(path: string): { device: number; identity: string } | undefined {
  try {
    const { dev, ino, birthtimeMs } = statSync(path);
    // A disk gives a new folder the number of one that was just deleted.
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
