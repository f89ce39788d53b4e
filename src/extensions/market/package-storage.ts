import { mkdir, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readPackage } from '../../authoring/packages/archive.js';
import type { Files } from '../../build/source.js';
import type { MarketOptions } from './options.js';
import { HOUR_MS } from '../../core/durations.js';
import { SkillError } from '../../core/errors.js';
import type { Row } from './rows.js';

/** A package is written just before its row. One that has none after this long was left by a crash. */
const ORPHAN_MS = HOUR_MS;

/** Keeps each package as it was submitted, where no catalog looks. A cluster keeps it among its blobs, and collects it itself. */
export class PackageStorage {
  readonly #options: MarketOptions;
  readonly #dir: string;

  constructor(options: MarketOptions) {
    this.#options = options;
    this.#dir = join(options.stateDir, 'market/packages');
  }

  async save(id: string, bytes: Uint8Array): Promise<void> {
    if (this.#options.blobs) return this.#options.blobs.put(id, bytes);
    await mkdir(this.#dir, { recursive: true });
    await writeFile(join(this.#dir, id), bytes, { flush: true });
  }

  async bytes(id: string): Promise<Buffer> {
    const { blobs } = this.#options;
    if (blobs) return (await blobs.get(id)) ?? unreadable("the cluster's database");
    return readFile(join(this.#dir, id)).catch((cause: unknown) => unreadable('.skillyard/market', cause));
  }

  /** Throws unless they are the files that were submitted. */
  async files({ id, digest }: Pick<Row, 'id' | 'digest'>): Promise<Files> {
    const stored = await readPackage(await this.bytes(id), this.#options.settings().limits);
    if (stored.digest === digest) return stored.files;
    throw new SkillError('INVALID_INPUT', 'The stored package is not the one that was submitted. Submit it again.');
  }

  remove(id: string): Promise<void> {
    return rm(join(this.#dir, id), { force: true });
  }

  async removeOrphans(): Promise<void> {
    if (this.#options.blobs) return;
    const names = await readdir(this.#dir);
    const known = new Set(
      (await this.#options.db.read<{ id: string }>('SELECT id FROM submissions')).map(({ id }) => id),
    );
    for (const name of names.filter((one) => !known.has(one))) {
      const stats = await stat(join(this.#dir, name)).catch(() => undefined);
      if (stats && Date.now() - stats.mtimeMs > ORPHAN_MS) await this.remove(name);
    }
  }
}

function unreadable(place: string, cause?: unknown): never {
  const message = `The package of this submission cannot be read from ${place}. Submit it again.`;
  throw new SkillError('NOT_FOUND', message, { cause });
}
