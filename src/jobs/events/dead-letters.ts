import type { Database } from '../../store/database.js';
import type { Audit } from '../../auth/audit.js';
import type { Page } from '../../core/call-record.js';
import type { Caller } from '../../core/caller.js';
import { type ErrorCode, SkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';

const PAGE = 100;
/** A page ends once its inputs have reached this size. */
const PAGE_BYTES = 4 * 1024 * 1024;

/** A delivery that was given up on. */
export interface DeadLetter {
  id: string;
  /** The event's name, or the schedule. */
  source: string;
  skill: string;
  input: Json;
  /** ISO 8601. */
  created_at: string;
  attempts: number;
  call_id: string;
  error_code: ErrorCode;
  error_message: string;
}

export interface DeadLetterOptions {
  db: Database;
  audit: Audit;
}

export class DeadLetters {
  readonly #options: DeadLetterOptions;

  constructor(options: DeadLetterOptions) {
    this.#options = options;
  }

  async list(caller: Caller, cursor = ''): Promise<Page<DeadLetter>> {
    this.#options.audit.requireAdmin(caller, 'list dead letters');
    const { db } = this.#options;
    const sizes = await db.read<{ id: string; bytes: number }>(
      `SELECT id, octet_length(input) AS bytes FROM deliveries WHERE due_at IS NULL AND id > ? ORDER BY id LIMIT ${PAGE + 1}`,
      [cursor],
    );
    let count = 0;
    for (let bytes = 0; count < Math.min(sizes.length, PAGE) && bytes < PAGE_BYTES; count++)
      bytes += sizes[count]?.bytes ?? 0;
    const last = sizes[count - 1]?.id ?? cursor;
    const rows = await db.read<Omit<DeadLetter, 'input' | 'created_at'> & { input: string; created_at: number }>(
      `SELECT id, source, skill, input, created_at, attempts, call_id, error_code, error_message FROM deliveries
        WHERE due_at IS NULL AND id > ? AND id <= ? ORDER BY id`,
      [cursor, last],
    );
    const items = rows.map((row) => ({
      ...row,
      input: JSON.parse(row.input) as Json,
      created_at: new Date(row.created_at).toISOString(),
    }));
    return sizes.length > count ? { items, next_cursor: last } : { items };
  }

  /**
   * A retry gets a new idempotency key, so that it really runs. One of unknown outcome keeps its key, and runs only
   * after it is settled as failed.
   */
  retry(caller: Caller, id: string): Promise<void> {
    const sql = `UPDATE deliveries SET due_at = 0, attempts = 0,
      round = round + CASE WHEN error_code = 'OUTCOME_UNKNOWN' THEN 0 ELSE 1 END`;
    return this.#change(caller, 'retried', sql, id);
  }

  discard(caller: Caller, id: string): Promise<void> {
    return this.#change(caller, 'discarded', 'DELETE FROM deliveries', id);
  }

  async #change(caller: Caller, verb: string, sql: string, id: string): Promise<void> {
    const { db, audit } = this.#options;
    audit.requireAdmin(caller, 'retry or discard a dead letter');
    const changed = await db.write(
      [
        { sql: `${sql} WHERE id = ? AND due_at IS NULL RETURNING id`, params: [id], required: true },
        audit.statement({ actor: caller, action: `dead_letter.${verb}`, subject: id }),
      ],
      { sync: true },
    );
    if (!changed) throw new SkillError('NOT_FOUND', `There is no dead letter ${JSON.stringify(id.slice(0, 64))}.`);
  }
}
