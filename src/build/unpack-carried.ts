import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { ReadEntry } from 'tar';
import { messageOf } from '../core/errors.js';
import { BuildFailure } from './build-failure.js';
import type { CarriedPackage } from './carried-packages.js';
import { type InstallOptions, tooLarge } from './install-limits.js';
import { PACKAGE } from './package-file.js';

/** What even an empty file costs, so that the limit on size also bounds their number. */
const BLOCK_BYTES = 1024;

/** As npm does it: plain files only, from below the tarball's one top folder. */
export async function unpackCarried(
  packages: CarriedPackage[],
  folder: string,
  options: InstallOptions,
): Promise<void> {
  const { Unpack } = await import('tar');
  let room = options.limits.dependency_bytes;
  for (const { path, file, tarball } of packages) {
    options.signal.throwIfAborted();
    const cwd = join(folder, path);
    await mkdir(cwd, { recursive: true });
    const filter = (_: string, entry: unknown): boolean => {
      const { type, size, mode = 0 } = entry as ReadEntry;
      (entry as ReadEntry).mode = mode & 0o100 ? 0o755 : 0o644;
      room -= Math.max(size, BLOCK_BYTES);
      return room >= 0 && /^(Old|Contiguous)?File$/.test(type);
    };
    try {
      const tar = await promisify(gunzip)(tarball, { maxOutputLength: Math.max(room, 1) });
      const unpack = new Unpack({ cwd, strip: 1, strict: true, noMtime: true, preserveOwner: false, filter });
      await new Promise((resolve, reject) => unpack.on('close', resolve).on('error', reject).end(tar));
    } catch (error) {
      const { code = '' } = error as NodeJS.ErrnoException;
      if (code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge(PACKAGE, options);
      const message = `The tarball cannot be unpacked: ${messageOf(error)}.`;
      throw BuildFailure.of(file, message, 'Check the disk, or install the skill again.', !/^(TAR|Z)_/.test(code));
    }
    if (room < 0) throw tooLarge(PACKAGE, options);
  }
}
