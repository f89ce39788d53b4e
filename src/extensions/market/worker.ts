import { nameOf } from '../../core/caller.js';
import { messageOf } from '../../core/errors.js';
import { OWNER_IS_GONE } from '../../store/lease.js';
import type { Vault } from './package-storage.js';
import type { MarketParts } from './parts.js';
import { release } from './release.js';
import { eventOf, move, type Row } from './rows.js';
import type { QualityReport, Status } from './submission.js';

const MAX_STARTS = 3;
const OURS_TO_TAKE = `(owner = ? OR ${OWNER_IS_GONE})`;

/** Tests submissions, one at a time, and carries out releases. Both are claimed under the lease, so both outlive a crash. */
export class Worker {
  readonly #parts: MarketParts;
  readonly #vault: Vault;
  readonly #closing: AbortSignal;
  readonly #jobs = new Map<string, { done: Promise<void>; stop: AbortController }>();
  #lastCheck = Promise.resolve();

  constructor(parts: MarketParts, vault: Vault, closing: AbortSignal) {
    this.#parts = parts;
    this.#vault = vault;
    this.#closing = closing;
  }

  /** Neither this nor `release` rejects: what could not be stored is taken up again by `resume`. */
  check(id: string): Promise<void> {
    return this.#once(id, 'checking', (stop) => {
      const done = this.#lastCheck.then(() => this.#check(id, stop));
      this.#lastCheck = done.catch(() => {});
      return done;
    });
  }

  release(id: string): Promise<void> {
    return this.#once(id, 'releasing', async () => {
      const row = await this.#claim(id, 'releasing');
      if (row) await release(this.#parts, row, this.#vault, this.#closing);
    });
  }

  stopCheck(id: string): void {
    this.#jobs.get(`checking ${id}`)?.stop.abort();
  }

  async resume(): Promise<void> {
    const { db, lease } = this.#parts;
    const sql = `SELECT id, status FROM submissions WHERE status IN ('checking', 'releasing') AND ${OURS_TO_TAKE} ORDER BY id`;
    for (const { id, status } of await db.read<Row>(sql, [lease.owner, Date.now()]))
      void (status === 'checking' ? this.check(id) : this.release(id));
  }

  async idle(): Promise<void> {
    await Promise.all(Array.from(this.#jobs.values(), ({ done }) => done));
  }

  #once(id: string, status: Status, work: (stop: AbortSignal) => Promise<void>): Promise<void> {
    const key = `${status} ${id}`;
    const running = this.#jobs.get(key);
    if (running) return running.done;
    const stop = new AbortController();
    const done = work(stop.signal)
      .catch((error: unknown) => {
        if (!this.#closing.aborted)
          this.#parts.log({ level: 'warn', message: `Submission ${id} is still ${status}: ${messageOf(error)}` });
      })
      .finally(() => this.#jobs.delete(key));
    this.#jobs.set(key, { done, stop });
    return done;
  }

  async #claim(id: string, status: Status): Promise<Row | undefined> {
    if (this.#closing.aborted) return undefined;
    const { lease } = this.#parts;
    const sql = `UPDATE submissions SET owner = ?, starts = starts + 1 WHERE id = ? AND status = ? AND ${OURS_TO_TAKE} RETURNING *`;
    const params = [lease.owner, id, status, lease.owner, Date.now()];
    return (await lease.take<Row>([{ sql, params, required: true }]))?.[0];
  }

  async #check(id: string, stop: AbortSignal): Promise<void> {
    const { db, audit, lease } = this.#parts;
    const row = await this.#claim(id, 'checking');
    if (!row) return;
    const report = await this.#test(row, stop);
    if (this.#closing.aborted && !report.ok) return;
    const { ok, passed, failed } = report;
    const values = { status: ok ? 'in_review' : 'failed', report: JSON.stringify(report) } as const;
    await db.write([
      move(id, ['checking'], values, { sql: 'owner = ?', params: [lease.owner] }),
      audit.statement(eventOf(row, 'checked', { ...nameOf(row.submitter), door: row.door }, { ok, passed, failed })),
    ]);
  }

  async #test(row: Row, stop: AbortSignal): Promise<QualityReport> {
    const { testFiles, removeWork } = await import('./quality.js');
    if (row.starts > MAX_STARTS) {
      await removeWork(this.#parts, row);
      return untested(`The server stopped ${MAX_STARTS} times during these tests. Submit it again.`);
    }
    const { check_ms } = this.#parts.settings().market;
    const deadline = AbortSignal.timeout(check_ms);
    try {
      const signal = AbortSignal.any([deadline, stop, this.#closing]);
      return await testFiles(this.#parts, row, await this.#vault.files(row), signal);
    } catch (error) {
      if (deadline.aborted) return untested(`The tests took more than ${check_ms} ms (market.check_ms). Shorten them.`);
      return untested(`The tests could not run: ${messageOf(error)}`);
    }
  }
}

function untested(message: string): QualityReport {
  const problems = [{ severity: 'error' as const, file: '.', message }];
  return { ok: false, passed: 0, failed: 0, skipped: 0, problems, cases: [] };
}
