import { statSync } from 'node:fs';
import { cached } from '../../core/maps.js';
import { digestOf } from '../../store/digest.js';
import type { DiskCache } from '../../store/disk-cache.js';

/** What the file system said of some files and folders. While it says the same, they need not be read. */
export interface Stamps {
  paths: string[];
  state: string;
  /** The key of the stamps outside the skill's folder, which many skills have in common. */
  outside?: string;
}

type Stamp = [state: string, changedAt: number];

/** A second change within one tick of the file system's clock would leave the same stamp. */
const TICK_MS = 20;
const COARSE_TICK_MS = 2000;

export class Stamper {
  readonly groups: DiskCache<Stamps>;
  /** By absolute path, and by the key of a group, what this pass has found. */
  readonly #states = new Map<string, string>();
  readonly #verdicts = new Map<string, boolean>();

  constructor(groups: DiskCache<Stamps>) {
    this.groups = groups;
  }

  /** `paths` are absolute. Undefined if any of them may have changed after `readAt`. */
  take(root: string, paths: string[], readAt: number): Stamps | undefined {
    const isOwn = (path: string): boolean => `${path}/`.startsWith(`${root}/`);
    const ownPaths = new Set(paths.filter(isOwn).map((path) => path.slice(root.length)));
    const own = settled(root, [...ownPaths], readAt);
    const group = settled('', paths.filter((path) => !isOwn(path)).sort(), readAt);
    if (!own || !group) return undefined;
    if (group.paths.length === 0) return own;
    const outside = digestOf([...group.paths, group.state]);
    this.groups.set(outside, group);
    return { ...own, outside };
  }

  holds(root: string, { paths, state, outside }: Stamps): boolean {
    return paths.map((path) => stampOf(root + path)[0]).join() === state && (!outside || this.#groupHolds(outside));
  }

  /** Call it before each pass over the skills. */
  forget(): void {
    this.#states.clear();
    this.#verdicts.clear();
  }

  #groupHolds(key: string): boolean {
    return cached(this.#verdicts, key, () => {
      const group = this.groups.get(key);
      const states = group?.paths.map((path) => cached(this.#states, path, () => stampOf(path)[0]));
      return group !== undefined && states?.join() === group.state;
    });
  }
}

function settled(root: string, paths: string[], readAt: number): Stamps | undefined {
  const stamps = paths.map((path) => stampOf(root + path));
  const old = stamps.every(([, at]) => at < readAt - (at % 1000 === 0 ? COARSE_TICK_MS : TICK_MS));
  return old ? { paths, state: stamps.map(([state]) => state).join() } : undefined;
}

function stampOf(path: string): Stamp {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? [`${stats.ino}:${stats.size}:${stats.ctimeMs}`, stats.ctimeMs] : ['', 0];
  } catch (error) {
    return [(error as NodeJS.ErrnoException).code ?? '', 0];
  }
}
