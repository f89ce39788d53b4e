import type { FileLimits } from '../config/settings/sections/files.js';
import { HOUR_MS } from '../core/durations.js';
import { FILE_REF_PREFIX, type FileInfo } from '../core/file-ref.js';
import type { Database } from '../store/database.js';

export interface FileRow {
  id: string;
  owner: string;
  name: string;
  type: string;
  size: number;
  expires_at: number;
}

export type Quota = 'caller_bytes' | 'total_bytes';

/** A file that stops growing for this long was left by a process that died. */
const UNFINISHED_MS = HOUR_MS;
const WHOLE = 'SELECT id, owner, name, type, size, expires_at FROM files WHERE size IS NOT NULL AND expires_at > ?';
const CHARGED = 'SELECT coalesce(sum(charge), 0) AS bytes FROM files WHERE expires_at > ? AND id <> ?';

export function infoOf({ id, name, type, size, expires_at }: FileRow): FileInfo {
  const expiry = new Date(Number(expires_at)).toISOString();
  return { ref: FILE_REF_PREFIX + id, name, type, size: Number(size), expires_at: expiry };
}

/** The record of every file. A row exists before its bytes and outlasts them, so no bytes are ever lost track of. */
export class FileTable {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  async find(id: string): Promise<FileRow | undefined> {
    const [row] = await this.#db.read<FileRow>(`${WHOLE} AND id = ?`, [Date.now(), id]);
    return row;
  }

  ownedBy(owner: string): Promise<FileRow[]> {
    return this.#db.read(`${WHOLE} AND owner = ? ORDER BY expires_at DESC`, [Date.now(), owner]);
  }

  async expired(limit: number): Promise<string[]> {
    const sql = 'SELECT id FROM files WHERE expires_at <= ? LIMIT ?';
    return (await this.#db.read<{ id: string }>(sql, [Date.now(), limit])).map(({ id }) => id);
  }

  async begin({ id, owner, name, type }: Omit<FileRow, 'size' | 'expires_at'>): Promise<void> {
    const sql = 'INSERT INTO files (id, owner, name, type, charge, expires_at) VALUES (?, ?, ?, ?, 0, ?)';
    await this.#db.write([{ sql, params: [id, owner, name, type, Date.now() + UNFINISHED_MS] }]);
  }

  /**
   * Sets room aside for an unfinished file, in one step with the check. Gives the quota that has none, if any. A file
   * that has expired stays so, since a sweep may already be erasing it.
   */
  async reserve(id: string, owner: string, bytes: number, quotas: FileLimits): Promise<Quota | 'expired' | undefined> {
    const now = Date.now();
    const sql = `UPDATE files SET charge = ?, expires_at = ?
      WHERE id = ? AND expires_at > ? AND (${CHARGED}) <= ? AND (${CHARGED} AND owner = ?) <= ? RETURNING id`;
    const [forAll, forOwner] = [quotas.total_bytes - bytes, quotas.caller_bytes - bytes];
    const params = [bytes, now + UNFINISHED_MS, id, now, now, id, forAll, now, id, owner, forOwner];
    if (await this.#db.write([{ sql, params, required: true }])) return undefined;
    const live = await this.#db.read('SELECT id FROM files WHERE id = ? AND expires_at > ?', [id, now]);
    if (live.length === 0) return 'expired';
    const [own] = await this.#db.read<{ bytes: number }>(`${CHARGED} AND owner = ?`, [now, id, owner]);
    return Number(own?.bytes) > forOwner ? 'caller_bytes' : 'total_bytes';
  }

  /** Undefined if the file has expired meanwhile. */
  async finish(id: string, size: number, charge: number, expiresAt: number): Promise<FileRow | undefined> {
    const sql = 'UPDATE files SET size = ?, charge = ?, expires_at = ? WHERE id = ? AND expires_at > ? RETURNING *';
    const params = [size, charge, expiresAt, id, Date.now()];
    return (await this.#db.write<FileRow>([{ sql, params }], { sync: true }))?.[0];
  }

  async delete(ids: string[]): Promise<void> {
    await this.#db.write([{ sql: 'DELETE FROM files WHERE id = ?', each: ids.map((id) => [id]) }]);
  }
}
