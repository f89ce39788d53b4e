import { createHash } from 'node:crypto';
import { constants } from 'node:fs';
import { type FileHandle, open, readdir, readlink, realpath, stat, unlink, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, extname, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { LRUCache } from 'lru-cache';
import type { Caller } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import type { FileInfo } from '../core/file-ref.js';
import type { Files } from './files.js';
import { typeOfName } from './media-types.js';
import { storeOnce } from './store-once.js';

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } = constants;
const IS_LINUX = process.platform === 'linux';
/** The flag of macOS that refuses a link anywhere in a path. */
const O_NOFOLLOW_ANY = 0x20000000;
const MAX_NAMES_SHOWN = 20;
/** Leaves room for a number within the 255 bytes of a name. */
const MAX_STEM_BYTES = 200;
const MAX_EXTENSION_CHARS = 12;

/** A folder of this machine from which a client's model may pass files, and in which returned files are saved. */
export class SharedFolder {
  /** With links resolved. */
  readonly path: string;
  /** Where each reference that came from the folder, or went to it, lies. */
  readonly #places = new LRUCache<string, { path: string; changedAt: number }>({ max: 10_000 });

  private constructor(path: string) {
    this.path = path;
  }

  /** Rejects for what is not a folder. */
  static async open(path: string): Promise<SharedFolder> {
    const real = await realpath(expandHome(path));
    await (await openWithoutLinks(real, O_DIRECTORY)).close();
    return new SharedFolder(real);
  }

  /** Stores a file of the folder. Throws `INVALID_INPUT` for any other path, in words that tell nothing of what lies outside. */
  async take(files: Files, caller: Caller, given: string): Promise<FileInfo> {
    const found = await this.#openInside(given).catch(() => undefined);
    if (!found) throw await this.#noSuchFile(given);
    const { handle, path } = found;
    try {
      const stats = await handle.stat();
      if (!stats.isFile()) throw await this.#noSuchFile(given);
      const name = basename(path);
      const read = (): AsyncIterable<Buffer> => handle.createReadStream({ start: 0, autoClose: false });
      const digest = createHash('sha256');
      // The store refuses a larger one by its size alone.
      if (stats.size <= files.maxBytes) for await (const chunk of read()) digest.update(chunk);
      const content = { name, type: typeOfName(name), size: stats.size, digest: digest.digest('hex'), open: read };
      const info = await storeOnce(files, caller, content);
      this.#places.set(info.ref, { path, changedAt: stats.mtimeMs });
      return info;
    } finally {
      await handle.close();
    }
  }

  /** Gives the path of a file with this content. It writes only under a name that nothing has, not even a link. */
  async save(files: Files, caller: Caller, { ref, name }: FileInfo): Promise<string> {
    const known = this.#places.get(ref);
    const now = known && (await stat(known.path).catch(() => undefined));
    if (known && now?.mtimeMs === known.changedAt) return known.path;
    const folder = await openWithoutLinks(this.path, O_DIRECTORY);
    try {
      // Through the descriptor, the name lands in this very folder whatever becomes of its path.
      const place = IS_LINUX ? `/proc/self/fd/${folder.fd}` : this.path;
      const { handle, free } = await createNew(place, name);
      try {
        await writeFile(handle, await files.read(caller, ref));
        const path = join(this.path, free);
        this.#places.set(ref, { path, changedAt: (await handle.stat()).mtimeMs });
        return path;
      } catch (error) {
        await unlink(join(place, free));
        throw error;
      } finally {
        await handle.close();
      }
    } finally {
      await folder.close();
    }
  }

  async #openInside(given: string): Promise<{ handle: FileHandle; path: string } | undefined> {
    const text = given.trim();
    const path = await realpath(resolve(this.path, /^file:/i.test(text) ? fileURLToPath(text) : expandHome(text)));
    // This refuses "..", and hidden files too: a project or a home folder keeps its keys in those.
    const names = relative(this.path, path).split(sep);
    if (names.some((name) => name.startsWith('.'))) return undefined;
    return { handle: await openWithoutLinks(path, 0), path };
  }

  async #noSuchFile(given: string): Promise<SkillError> {
    const names = (await readdir(this.path).catch(() => [])).filter((name) => !name.startsWith('.')).sort();
    const shown = names.slice(0, MAX_NAMES_SHOWN).map((name) => JSON.stringify(name));
    const more = names.length > shown.length ? ` and ${names.length - shown.length} more` : '';
    const holds = names.length > 0 ? `It holds ${shown.join(', ')}${more}.` : 'It is empty.';
    const message = `${JSON.stringify(given.slice(0, 200))} is not a readable file in ${this.path}. Hidden files, and paths or links that lead out of it, are refused. ${holds}`;
    return new SkillError('INVALID_INPUT', message);
  }
}

/** `path` has its links resolved. Rejects if a link has taken the place of any part of it since. */
async function openWithoutLinks(path: string, flags: number): Promise<FileHandle> {
  // Opening a pipe would otherwise wait for its writer.
  const handle = await open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | flags | (IS_LINUX ? O_NOFOLLOW : O_NOFOLLOW_ANY));
  if (!IS_LINUX || (await readlink(`/proc/self/fd/${handle.fd}`).catch(() => '')) === path) return handle;
  await handle.close();
  throw new Error(`${path} has been moved`);
}

async function createNew(folder: string, name: string): Promise<{ handle: FileHandle; free: string }> {
  // A skill must not be able to leave a file such as .bashrc or .npmrc, which other programs obey.
  const visible = name.replace(/^[.-]/, '_$&');
  const extension = /\.tar\.\w{2,3}$/.exec(visible)?.[0] ?? extname(visible).slice(0, MAX_EXTENSION_CHARS);
  const whole = visible.endsWith(extension) ? visible.slice(0, visible.length - extension.length) : visible;
  const stem = new TextDecoder().decode(Buffer.from(whole).subarray(0, MAX_STEM_BYTES), { stream: true });
  for (let count = 1; ; count++) {
    const free = `${stem}${count > 1 ? `-${count}` : ''}${extension}`;
    try {
      return { handle: await open(join(folder, free), 'wx'), free };
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
  }
}

/** A client's config file goes through no shell. */
function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => homedir());
}
