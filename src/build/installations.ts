import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Settings } from '../config/settings.js';
import { DAY_MS } from '../core/durations.js';
import type { Problem } from '../core/problem.js';
import { linkTree } from '../sandbox/confine/file-tree.js';
import type { Mirror } from '../store/mirror.js';
import { BuildCache } from './build-cache.js';
import { SharedWork } from './shared-work.js';
import type { Dependencies } from './translate.js';

/** Their folder in a project's state. */
export const INSTALLATIONS = 'dependencies';
/** Each npm is a large process. */
const AT_ONCE = 2;

export interface InstallationsOptions {
  dir: string;
  stateDir: string;
  settings(): Settings;
  mirror: Pick<Mirror, 'agreeOnLock'> | undefined;
}

/** Installs each set of packages once, for all the snapshots that need it. */
export class Installations extends BuildCache {
  readonly #options: InstallationsOptions;
  readonly #signal: AbortSignal;
  readonly #installing = new SharedWork();
  readonly #running = new Set<Promise<void>>();

  constructor(folder: string, options: InstallationsOptions, signal: AbortSignal) {
    super(folder, 30 * DAY_MS);
    this.#options = options;
    this.#signal = signal;
    setMaxListeners(0, signal);
  }

  /** Gives the snapshot in `root` its packages, and returns the warnings that only the installation shows. */
  async addTo(root: string, plan: Dependencies): Promise<Problem[]> {
    const { dir, stateDir, mirror } = this.#options;
    const settings = this.#options.settings();
    const options = { limits: settings.limits, signal: this.#signal, mirror, dir, stateDir, settings };
    const path = this.pathOf(plan.key);
    const release = this.hold(plan.key);
    try {
      if (!existsSync(path)) {
        await this.#installing.once(plan.key, () =>
          this.#inTurn(() => this.publish(plan.key, (draft) => plan.install(draft, options))),
        );
      }
      if (!plan.common) {
        await mkdir(join(root, plan.folder));
        // Hard links cost no space, and outlive the installation that they came from.
        await linkTree(join(path, plan.folder), join(root, plan.folder), () => true);
      }
      return (await plan.inspect?.(path)) ?? [];
    } finally {
      release();
    }
  }

  async #inTurn(work: () => Promise<void>): Promise<void> {
    while (this.#running.size >= AT_ONCE) await Promise.race(this.#running).catch(() => {});
    const turn = work().finally(() => this.#running.delete(turn));
    this.#running.add(turn);
    return turn;
  }
}
