import { hash, randomBytes } from 'node:crypto';
import { requireIdentity } from '../auth/permissions.js';
import { isRevoked } from '../auth/tokens.js';
import type { Caller } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import type { Database } from '../store/database.js';

export type Direction = 'upload' | 'download';

/** What the holder of a link may do, as the caller who asked for it. */
export interface FileGrant {
  caller: Caller;
  ref: string;
  /** For an upload. */
  name?: string;
}

export const LINK_MINUTES = 10;
export const LINK_PATH = '/v1/file-links';
const VALID = 'digest = ? AND direction = ? AND expires_at > ?';

/** Tokens that are each good for one upload or one download. Only their digests are stored. */
export class FileLinks {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Gives a token for each grant. */
  async create(direction: Direction, grants: FileGrant[]): Promise<string[]> {
    for (const { caller } of grants) requireIdentity(caller, 'use files');
    const now = Date.now();
    const links = grants.map((grant) => ({ token: randomBytes(24).toString('base64url'), grant }));
    const expiry = now + LINK_MINUTES * 60_000;
    await this.#db.write([
      { sql: 'DELETE FROM file_links WHERE expires_at <= ?', params: [now] },
      {
        sql: 'INSERT INTO file_links (digest, direction, granted, expires_at) VALUES (?, ?, ?, ?)',
        each: links.map(({ token, grant }) => [hash('sha256', token), direction, JSON.stringify(grant), expiry]),
      },
    ]);
    return links.map(({ token }) => token);
  }

  /** Leaves the link unused. */
  async peek(direction: Direction, token: string): Promise<FileGrant> {
    const sql = `SELECT granted FROM file_links WHERE ${VALID}`;
    return this.#grantIn(direction, await this.#db.read(sql, [hash('sha256', token), direction, Date.now()]));
  }

  /** Of several requests at once, on whichever nodes, one gets the grant. */
  async use(direction: Direction, token: string): Promise<FileGrant> {
    // Anyone may try a token, and a wrong one must not cost a write.
    await this.peek(direction, token);
    const sql = `DELETE FROM file_links WHERE ${VALID} RETURNING granted`;
    return this.#grantIn(
      direction,
      await this.#db.write([{ sql, params: [hash('sha256', token), direction, Date.now()] }]),
    );
  }

  async #grantIn(direction: Direction, [row]: { granted: string }[] = []): Promise<FileGrant> {
    const grant = row && (JSON.parse(row.granted) as FileGrant);
    if (grant && !(await isRevoked(this.#db, grant.caller))) return grant;
    const message = `This is not a link to ${direction} a file, or it has been used or is over ${LINK_MINUTES} minutes old. Ask for another.`;
    throw new SkillError('NOT_FOUND', message);
  }
}
