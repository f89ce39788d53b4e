import { existsSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Its presence tells a lost database from a new project. */
const WITNESS = 'database-made';
/** SQLite's smallest page. It takes a shorter file for a new database. */
const MIN_BYTES = 512;

export const RESTORE_ADVICE =
  'Stop Skillyard, and restore .skillyard/ from a backup. To start afresh, move .skillyard/ away: ' +
  'that forgets tokens, secrets, queued calls and used idempotency keys.';

/** Says what is wrong, as in "it is missing", if opening the file would start afresh a project that has been used. */
export function lossAtStart(path: string): string | undefined {
  // These come after the database, so they are looked for first: another process may be making all of them.
  const used = [join(dirname(path), WITNESS), join(dirname(path), 'key'), `${path}-wal`].some(existsSync);
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (size === undefined) return used ? 'it is missing, though this project has had one' : undefined;
  return size < MIN_BYTES ? `it has ${size} bytes, and so is not a database` : undefined;
}

export function noteMade(path: string): void {
  const witness = join(dirname(path), WITNESS);
  if (!existsSync(witness)) writeFileSync(witness, '');
}

/**
 * Watches the files of an open database. SQLite goes on writing to a file that was removed, where no later start finds it.
 * They are never opened here, since to close them again would release SQLite's locks.
 */
export class DatabaseFile {
  readonly #path: string;
  readonly #inodes: [path: string, inode: number | undefined][];
  #size = 0;
  #overwritten = false;

  constructor(path: string) {
    this.#path = path;
    this.#inodes = [path, `${path}-wal`].map((each) => [each, statSync(each, { throwIfNoEntry: false })?.ino]);
    this.loss();
  }

  loss(): string | undefined {
    for (const [path, inode] of this.#inodes) {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (stats?.ino !== inode) return `it was ${stats ? 'replaced' : 'deleted'} under this process`;
      if (!stats || path !== this.#path) continue;
      // Skillyard never makes the file smaller.
      this.#overwritten ||= stats.size < this.#size;
      this.#size = stats.size;
    }
    return this.#overwritten ? 'it was cut short or overwritten under this process' : undefined;
  }
}
