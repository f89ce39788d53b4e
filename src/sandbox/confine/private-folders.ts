import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, readlinkSync, realpathSync } from 'node:fs';
import { lstat, readdir, utimes } from 'node:fs/promises';
import { hostname } from 'node:os';
import { basename, join } from 'node:path';
import { DAY_MS, HOUR_MS } from '../../core/durations.js';
import { removeTree, removeUntrusted } from './file-tree.js';

const SCRATCH = 'scratch_';
const ABANDONED_MS = DAY_MS;

/**
 * The folders of one host's processes, each named `SCOPE-PID-RANDOM` after that host. Within a scope (one boot of one
 * machine, in one container) the process id tells whether the owner lives. Across scopes only a folder's age does,
 * so an owner touches its folders every hour.
 */
export class PrivateFolders {
  readonly #root: string;
  readonly #scope = processIdScope();
  readonly #live = new Set<string>();
  readonly #heartbeat = setInterval(() => this.#touch(), HOUR_MS).unref();
  readonly #swept: Promise<void>;

  constructor(stateDir: string) {
    this.#root = join(stateDir, 'run');
    this.#swept = this.#sweep();
  }

  /** Returns a real path, as the kernel's rules and Node's module loader will see it. */
  create({ scratch = false } = {}): string {
    mkdirSync(this.#root, { recursive: true, mode: 0o700 });
    const folder = realpathSync.native(
      mkdtempSync(join(this.#root, `${this.#scope}-${process.pid}-${scratch ? SCRATCH : ''}`)),
    );
    this.#live.add(folder);
    return folder;
  }

  async remove(folder: string): Promise<void> {
    this.#live.delete(folder);
    await removeQuietly(folder);
  }

  async close(): Promise<void> {
    clearInterval(this.#heartbeat);
    await Promise.all([this.#swept, ...[...this.#live].map((folder) => this.remove(folder))]);
  }

  #touch(): void {
    const now = new Date();
    for (const folder of this.#live) utimes(folder, now, now).catch(() => {});
  }

  async #sweep(): Promise<void> {
    for (const name of await readdir(this.#root).catch(() => [])) {
      if (await this.#isAbandoned(name)) await removeQuietly(join(this.#root, name));
    }
  }

  async #isAbandoned(name: string): Promise<boolean> {
    const [, scope, pid] = /^([0-9a-f]{8})-(\d+)-\w+$/.exec(name) ?? [];
    if (scope === undefined) return false;
    // A symbolic link is nothing of ours, and what it points to must not be emptied.
    const stats = await lstat(join(this.#root, name)).catch(() => undefined);
    if (!stats?.isDirectory()) return false;
    return scope === this.#scope ? !isRunning(Number(pid)) : Date.now() - stats.mtimeMs > ABANDONED_MS;
  }
}

/** What cannot be removed now is swept once this host has ended. */
async function removeQuietly(folder: string): Promise<void> {
  try {
    await removeTree(folder);
  } catch {
    if (basename(folder).includes(SCRATCH)) await removeUntrusted(folder).catch(() => {});
  }
}

function processIdScope(): string {
  const hash = createHash('sha256').update(hostname());
  if (process.platform === 'linux') {
    hash.update(readFileSync('/proc/sys/kernel/random/boot_id')).update(readlinkSync('/proc/self/ns/pid'));
  }
  return hash.digest('hex').slice(0, 8);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}
