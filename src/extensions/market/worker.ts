import { nameOf } from '../../core/caller.js';
import { messageOf } from '../../core/errors.js';
import { LeasedQueue } from '../../store/leased-queue.js';
import type { PackageStorage } from './package-storage.js';
import type { MarketOptions } from './options.js';
import { release } from './release.js';
import { eventOf, move, type Row } from './rows.js';
import type { QualityReport, Status } from './submission.js';

const MAX_STARTS = 3;

/** Tests submissions, one at a time, and carries out releases. Both are claimed under the lease, so both outlive a crash. */
export class SubmissionWorker {
  readonly #options: MarketOptions;
  readonly #packages: PackageStorage;
  readonly #closing: AbortSignal;
  readonly #checks: LeasedQueue<Row>;
  readonly #releases: LeasedQueue<Row>;
  readonly #stops = new Map<string, AbortController>();
  #lastCheck = Promise.resolve();

  constructor(options: MarketOptions, packages: PackageStorage, closing: AbortSignal) {
    this.#options = options;
    this.#packages = packages;
    this.#closing = closing;
    this.#checks = this.#queueOf('checking', (id) => this.check(id));
    this.#releases = this.#queueOf('releasing', (id) => this.release(id));
  }

  /** Neither this nor `release` rejects: what could not be stored is taken up again by `resume`. */
  check(id: string): Promise<void> {
    return (
      this.#checks.running(id) ??
      this.#checks.run({ id }, () => {
        const stop = new AbortController();
        this.#stops.set(id, stop);
        const done = this.#lastCheck.then(() => this.#check(id, stop.signal)).finally(() => this.#stops.delete(id));
        this.#lastCheck = done.catch(() => {});
        return done;
      })
    );
  }

  release(id: string): Promise<void> {
    return (
      this.#releases.running(id) ??
      this.#releases.run({ id }, async () => {
        const [row] = this.#closing.aborted ? [] : await this.#releases.claimById(id);
        if (row) await release(this.#options, row, this.#packages, this.#closing);
      })
    );
  }

  stopCheck(id: string): void {
    this.#stops.get(id)?.abort();
  }

  async resume(): Promise<void> {
    await Promise.all([this.#checks.poll(), this.#releases.poll()]);
  }

  async idle(): Promise<void> {
    await Promise.all([this.#checks.drain(), this.#releases.drain()]);
  }

  /** `start` claims the row only when its turn comes, since each claim counts as a start. */
  #queueOf(status: Status, start: (id: string) => Promise<void>): LeasedQueue<Row> {
    const { db, log } = this.#options;
    const pending = `status = '${status}'`;
    const free = `SELECT id FROM submissions WHERE ${pending} AND owner IS NULL ORDER BY id`;
    const table = { name: 'submissions', pending, order: ['id'], onClaim: 'starts = starts + 1' };
    return new LeasedQueue(this.#options, table, {
      async fill() {
        for (const { id } of await db.read<{ id: string }>(free)) void start(id);
      },
      onError: (id, error) => {
        if (this.#closing.aborted) return;
        log({ level: 'warn', message: `Submission ${id} is still ${status}: ${messageOf(error)}` });
      },
    });
  }

  async #check(id: string, stop: AbortSignal): Promise<void> {
    const { db, audit, lease } = this.#options;
    const [row] = this.#closing.aborted ? [] : await this.#checks.claimById(id);
    if (!row) return;
    const report = await this.#test(row, stop);
    if (this.#closing.aborted && !report.ok) return;
    const { ok, passed, failed } = report;
    const { manifest, description } = row;
    const values = {
      status: ok ? 'in_review' : 'failed',
      report: JSON.stringify(report),
      manifest,
      description,
    } as const;
    await db.write([
      move(id, ['checking'], values, { sql: 'owner = ?', params: [lease.owner] }),
      audit.statement(eventOf(row, 'checked', { ...nameOf(row.submitter), door: row.door }, { ok, passed, failed })),
    ]);
  }

  async #test(row: Row, stop: AbortSignal): Promise<QualityReport> {
    const { testFiles, removeWork } = await import('./quality.js');
    if (row.starts > MAX_STARTS) {
      await removeWork(this.#options, row);
      return untested(`The server stopped ${MAX_STARTS} times during these tests. Submit it again.`);
    }
    const { check_ms } = this.#options.settings().market;
    const deadline = AbortSignal.timeout(check_ms);
    try {
      const signal = AbortSignal.any([deadline, stop, this.#closing]);
      return await testFiles(this.#options, row, await this.#packages.files(row), signal);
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
