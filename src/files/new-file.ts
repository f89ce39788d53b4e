import type { FileLimits } from '../config/settings/sections/files.js';
import { HOUR_MS } from '../core/durations.js';
import { SkillError } from '../core/errors.js';
import type { FileInfo } from '../core/file-ref.js';
import type { ChunkCollector } from './chunk-collector.js';
import { cannotStore, type FileWriter } from './file-store.js';
import { type FileTable, infoOf, type Quota } from './file-table.js';

/** The least that a file counts towards a quota, so that quotas also limit the number of files. */
const MIN_CHARGE = 64 * 1024;
const MAX_STEP = 64 * 1024 * 1024;
const TOO_SLOW = 'it took too long to arrive';

export interface NewFileOptions {
  id: string;
  owner: string;
  writer: FileWriter;
  table: FileTable;
  limits: FileLimits;
  collector: ChunkCollector;
  erase: () => Promise<void>;
}

/** A file that is being written. Await each method before the next, and end with `finish` or `discard`. */
export class NewFile {
  readonly #options: NewFileOptions;
  #size = 0;
  #reserved = 0;

  constructor(options: NewFileOptions) {
    this.#options = options;
  }

  /** Makes sure of room for a file of this size. Rejects with `TOO_LARGE`. */
  async expect(size: number): Promise<void> {
    const { id, owner, table, limits } = this.#options;
    if (size > limits.max_bytes) throw tooLarge('max_bytes', limits);
    const needed = Math.max(size, MIN_CHARGE);
    if (needed <= this.#reserved) return;
    // Reserve quota ahead, to avoid a database write for every chunk.
    let bytes = needed + Math.min(this.#size, MAX_STEP);
    let full = await table.reserve(id, owner, bytes, limits);
    if (full && bytes > needed) full = await table.reserve(id, owner, (bytes = needed), limits);
    if (full === 'expired') cannotStore(TOO_SLOW);
    if (full) throw tooLarge(full, limits);
    this.#reserved = bytes;
  }

  async write(bytes: Uint8Array): Promise<void> {
    await this.expect(this.#size + bytes.length);
    await this.#options.writer.write(bytes);
    this.#size += bytes.length;
    this.#options.collector.count(bytes.length);
  }

  async finish(): Promise<FileInfo> {
    const { id, writer, table, limits } = this.#options;
    await writer.finish();
    const expiresAt = Math.round(Date.now() + limits.expire_hours * HOUR_MS);
    const row = await table.finish(id, this.#size, Math.max(this.#size, MIN_CHARGE), expiresAt);
    return row ? infoOf(row) : cannotStore(TOO_SLOW);
  }

  /** Works on a finished file too. Never rejects: what cannot go now goes when it expires. */
  async discard(): Promise<void> {
    await this.#options.writer.abandon();
    await this.#options.erase().catch(() => {});
  }
}

function tooLarge(limit: Quota | 'max_bytes', limits: FileLimits): SkillError {
  const bound = `${limits[limit]} bytes (files.${limit})`;
  const message = {
    max_bytes: `A file may take ${bound}. Split it, or raise the limit in skillyard.yaml.`,
    caller_bytes: `Your files together may take ${bound}. Delete some, or wait until they expire.`,
    total_bytes: `All files together may take ${bound}. Delete some, or raise the limit in skillyard.yaml.`,
  }[limit];
  return new SkillError('TOO_LARGE', message, { details: { limit: `files.${limit}`, max_bytes: limits[limit] } });
}
