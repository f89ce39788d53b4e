import type { ProjectParts } from '../../catalog/parts.js';
import type { Page } from '../../skill/call-record.js';
import type { Caller } from '../../skill/caller.js';
import { type ErrorCode, SkillError } from '../../skill/errors.js';
import type { Json } from '../../skill/json.js';

const PAGE = 100;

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

export class DeadLetters {
  readonly #parts: ProjectParts;

  constructor(parts: ProjectParts) {
    this.#parts = parts;
  }

  async list(caller: Caller, cursor = ''): Promise<Page<DeadLetter>> {
    this.#parts.audit.requireAdmin(caller, 'list dead letters');
    const rows = await this.#parts.db.read<
      Omit<DeadLetter, 'input' | 'created_at'> & { input: string; created_at: number }
    >(
      `SELECT id, source, skill, input, created_at, attempts, call_id, error_code, error_message FROM deliveries
        WHERE due_at IS NULL AND id > ? ORDER BY id LIMIT ${PAGE + 1}`,
      [cursor],
    );
    const items = rows.slice(0, PAGE).map((row) => ({
      ...row,
      input: JSON.parse(row.input) as Json,
      created_at: new Date(row.created_at).toISOString(),
    }));
    return rows.length > PAGE ? { items, next_cursor: items.at(-1)?.id } : { items };
  }

  /** It gets a new key, so that it really runs. One of unknown outcome keeps its key, and runs only once it is settled as failed. */
  retry(caller: Caller, id: string): Promise<void> {
    const sql = `UPDATE deliveries SET due_at = 0, attempts = 0,
      round = round + CASE WHEN error_code = 'OUTCOME_UNKNOWN' THEN 0 ELSE 1 END`;
    return this.#change(caller, 'retried', sql, id);
  }

  discard(caller: Caller, id: string): Promise<void> {
    return this.#change(caller, 'discarded', 'DELETE FROM deliveries', id);
  }

  async #change(caller: Caller, verb: string, sql: string, id: string): Promise<void> {
    const { db, audit } = this.#parts;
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
