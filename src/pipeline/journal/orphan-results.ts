import type { Call } from '../../core/call.js';
import { ownerOf } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import type { CallResult } from '../../core/result.js';
import type { Database, Statement } from '../../store/database.js';
import type { Lease } from '../../store/lease.js';
import type { CallLog } from '../../telemetry/call-log.js';
import { Repeat } from '../stage.js';
import { keptResult } from './kept-result.js';
import { LIVE_ORPHAN, orphanDigest } from './orphans.js';
import { ORPHAN_MS } from './rows.js';

const MARK_ORPHAN = "UPDATE calls SET orphan_digest = ? WHERE id = ? AND (status <> 'done' OR binding = 1)";

interface OrphanRows {
  readonly db: Database;
  readonly lease: Lease;
  ownRow(call: Call): Statement[];
  persist(statements: Statement[], sync: boolean): Promise<boolean>;
}

/** Marks orphans, and answers their resends. */
export class OrphanResults {
  readonly #journal: OrphanRows;
  readonly #callLog: CallLog;
  /** Orphans whose mark the store refused. It waits in the call log, where no query finds it. */
  readonly #unmarked = new Set<string>();

  constructor(journal: OrphanRows, callLog: CallLog) {
    this.#journal = journal;
    this.#callLog = callLog;
  }

  /** If so, any call might be a resend, whatever `Journal.holdEffect` has found. */
  get hasUnmarked(): boolean {
    return this.#unmarked.size > 0;
  }

  /**
   * Throws a `Repeat` if an identical call without a key has a result that its caller never got: its connection was
   * lost, or it waited for approval. A final result is given once, and is used up only when it is in hand.
   */
  async answer(call: Call): Promise<void> {
    const find = `SELECT id FROM calls WHERE ${LIVE_ORPHAN} AND orphan_digest = ? LIMIT 1`;
    const take = 'UPDATE calls SET orphan_digest = NULL WHERE id = ? AND orphan_digest IS NOT NULL RETURNING id';
    const digest = orphanDigest(call);
    if (this.hasUnmarked) await this.#storeMarks();
    for (;;) {
      const [orphan] = await this.#journal.db.read<{ id: string }>(find, [
        ownerOf(call.caller),
        call.skillId,
        Date.now(),
        digest,
      ]);
      const result = orphan && (await keptResult(this.#journal, orphan.id, call.cancellation));
      if (!result) return;
      const interim = !result.ok && result.error.details.waiting === true;
      if (interim || (await this.#journal.db.write([{ sql: take, params: [orphan.id], required: true }])))
        throw new Repeat(orphan.id, result);
    }
  }

  mark(call: Call): void {
    call.journal.orphaned = true;
    // A mark that is written late may find the call ended, with no result to give.
    const statements = [...this.#journal.ownRow(call), { sql: MARK_ORPHAN, params: [orphanDigest(call), call.id] }];
    this.#journal.db.write(statements, { sync: true }).catch(() => {
      this.#unmarked.add(call.id);
      this.#callLog.update(statements);
    });
  }

  /** For a call that a worker has. If this write fails, the worker's own mark and `keepForResend` remain. */
  markElsewhere(call: Call): void {
    this.#journal.db.write([{ sql: MARK_ORPHAN, params: [orphanDigest(call), call.id] }]).catch(() => {});
  }

  /** Stores what a worker answered before it heard that the caller was gone. */
  async keepForResend(call: Call, result: CallResult): Promise<void> {
    // This records that the sender received no answer.
    if (!result.ok && result.error.code === 'STORE_UNAVAILABLE') return;
    const sql = `UPDATE calls SET orphan_digest = ?, result = ?, keep_until = ?
      WHERE id = ? AND result IS NULL AND job IS NULL AND (status <> 'done' OR binding = 1)`;
    const params = [orphanDigest(call), JSON.stringify(result), Date.now() + ORPHAN_MS, call.id];
    await this.#journal.persist([{ sql, params }], true);
  }

  async #storeMarks(): Promise<void> {
    const ids = [...this.#unmarked];
    await this.#callLog.flush();
    if (this.#callLog.failure) throw new SkillError('STORE_UNAVAILABLE', this.#callLog.failure);
    for (const id of ids) this.#unmarked.delete(id);
  }
}
