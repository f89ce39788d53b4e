import { randomBytes } from 'node:crypto';
import { existsSync, lstatSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

/** Not the host's TMPDIR, which may itself be long. */
const LINKS = '/tmp';
const LINK_NAME = /^skillyard-run-[\w-]{6}$/;

/**
 * Gives the scratch folders short paths, through one link to the folder that holds them. A Unix socket's path must fit
 * in 108 bytes, and programs such as Chromium give up if theirs in TMPDIR does not.
 */
export class ShortPaths {
  #link: string | undefined;

  /** The folder's own path, where no link can be made. */
  of(folder: string): string {
    try {
      // A cleaner of /tmp may have removed it.
      if (!this.#link || !isOwnLink(this.#link)) this.#link = createLink(dirname(folder));
      return join(this.#link, basename(folder));
    } catch {
      return folder;
    }
  }

  close(): void {
    if (this.#link && isOwnLink(this.#link)) rmSync(this.#link, { force: true });
  }
}

function createLink(target: string): string {
  // A host that was killed leaves its link, which can go once its project has.
  for (const path of readdirSync(LINKS).flatMap((name) => (LINK_NAME.test(name) ? join(LINKS, name) : []))) {
    if (isOwnLink(path) && !existsSync(path)) rmSync(path, { force: true });
  }
  const link = join(LINKS, `skillyard-run-${randomBytes(4).toString('base64url')}`);
  symlinkSync(target, link);
  return link;
}

function isOwnLink(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats !== undefined && stats.isSymbolicLink() && stats.uid === process.getuid?.();
}
