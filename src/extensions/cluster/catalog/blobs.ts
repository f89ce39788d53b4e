import { HOUR_MS } from '../../../core/durations.js';
import type { Database, SqlValue } from '../../../store/database.js';
import type { BlobStore } from '../../../store/mirror.js';

const CHUNK_BYTES = 512 * 1024;
const CHUNKS_AT_ONCE = 4;
const ROWS_AT_ONCE = 200;
/** A blob is written before the row that refers to it. One still unreferenced after this long can be deleted. */
const UNUSED_MS = HOUR_MS;

const WRITE = `INSERT INTO blobs (name, chunk, data, written_at) VALUES (?, ?, ?, ?)
  ON CONFLICT (name, chunk) DO UPDATE SET data = excluded.data, written_at = excluded.written_at`;

/** Bytes in the database, in chunks, so that no statement is large. A name always stands for the same bytes. */
export class Blobs implements BlobStore {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  put(name: string, bytes: Uint8Array): Promise<void> {
    return this.putAll([[name, bytes]]);
  }

  /** Small ones share a write. */
  async putAll(blobs: AsyncIterable<[string, Uint8Array]> | Iterable<[string, Uint8Array]>): Promise<void> {
    let rows = new Map<string, SqlValue[]>();
    let held = 0;
    const flush = async (): Promise<void> => {
      // Write in a fixed order, or two nodes that write the same blobs could deadlock.
      const each = [...rows].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
      [rows, held] = [new Map(), 0];
      if (each.length > 0) await this.#db.write([{ sql: WRITE, each }]);
    };
    for await (const [name, bytes] of blobs) {
      for (let chunk = 0; chunk * CHUNK_BYTES < bytes.length; chunk++) {
        const data = Buffer.from(bytes.subarray(chunk * CHUNK_BYTES, (chunk + 1) * CHUNK_BYTES));
        rows.set(`${name} ${chunk}`, [name, chunk, data.toString('base64'), Date.now()]);
        held += data.length;
        if (held >= CHUNK_BYTES * CHUNKS_AT_ONCE || rows.size === ROWS_AT_ONCE) await flush();
      }
    }
    await flush();
  }

  /** Whoever reads a blob checks it against a digest. */
  async get(name: string): Promise<Buffer | undefined> {
    const sql = `SELECT data FROM blobs WHERE name = ? AND chunk >= ? ORDER BY chunk LIMIT ${CHUNKS_AT_ONCE}`;
    const chunks: Buffer[] = [];
    for (;;) {
      const rows = await this.#db.read<{ data: string }>(sql, [name, chunks.length]);
      chunks.push(...rows.map(({ data }) => Buffer.from(data, 'base64')));
      if (rows.length < CHUNKS_AT_ONCE) return chunks.length > 0 ? Buffer.concat(chunks) : undefined;
    }
  }

  async collect(): Promise<void> {
    const sql = `DELETE FROM blobs WHERE written_at < ?
      AND name NOT IN (SELECT digest FROM skill_folders) AND name NOT IN (SELECT id FROM submissions)`;
    await this.#db.write([{ sql, params: [Date.now() - UNUSED_MS] }]);
  }
}
