import { MINUTE_MS } from '../../core/durations.js';
import { messageOf } from '../../core/errors.js';
import { firstIdAt } from '../../core/ids.js';
import type { Log } from '../../core/log.js';
import { storedStanding, type VerdictColumns } from '../../core/verdict.js';
import type { Database } from '../../store/database.js';
import { type Repeating, repeat } from '../../store/repeat.js';
import type { Revisions } from '../../store/revisions.js';
import { judgeCanary, type Sample } from './canary-verdict.js';
import { RELEASES_TOPIC } from './release-rows.js';
import type { Releases } from './releases.js';

const JUDGE_EVERY_MS = 500;
const SCANNED_CALLS = 50_000;
const SAMPLE_CALLS = 500;
const JUDGED = 'error_code, error_message, degraded, verdict, cause_code, cause_fault, duration_ms';

/** Ends a rollout whose candidate is clearly worse. It judges from the call log, so every process's calls count. */
export class CanaryWatch {
  readonly #releases: Releases;
  readonly #db: Database;
  readonly #revisions: Revisions;
  readonly #log: Log;
  readonly #flushLog: () => Promise<void>;
  readonly #called = new Set<string>();
  #judging: Repeating | undefined;

  constructor(parts: {
    releases: Releases;
    db: Database;
    revisions: Revisions;
    log: Log;
    flushLog: () => Promise<void>;
  }) {
    this.#releases = parts.releases;
    this.#db = parts.db;
    this.#revisions = parts.revisions;
    this.#log = parts.log;
    this.#flushLog = parts.flushLog;
  }

  noteCall(id: string): void {
    if (!this.#releases.get(id)?.rollout) return;
    this.#called.add(id);
    this.#judging ??= repeat({ what: 'judge a rollout', everyMs: JUDGE_EVERY_MS, log: this.#log }, () =>
      this.#judgeAll(),
    );
  }

  /** Judge once more, so that even a process that exits after one call can end a bad rollout. */
  async close(): Promise<void> {
    this.#judging?.stop();
    await this.#judgeAll().catch((error: unknown) => {
      this.#log({ level: 'warn', message: `Cannot judge a rollout: ${messageOf(error)}` });
    });
  }

  async #judgeAll(): Promise<void> {
    const ids = [...this.#called];
    this.#called.clear();
    if (ids.length > 0) await this.#flushLog();
    for (const id of ids) await this.#judge(id);
  }

  async #judge(id: string): Promise<void> {
    const { current, rollout } = this.#releases.get(id) ?? {};
    if (!current || !rollout) return;
    if (rollout.since > Date.now() + MINUTE_MS) return this.#restart(id, rollout.since);
    const { version } = rollout.candidate;
    const reason = judgeCanary(
      await this.#sample(id, version, rollout.since),
      await this.#sample(id, current.version, 0),
    );
    if (!reason) return;
    const note = `${id}@${version} was rolled back: ${reason} for ${current.version}.`;
    const sql = `UPDATE releases SET candidate = NULL, percent = NULL, rollout_since = NULL, note = ?
      WHERE skill = ? AND candidate = ? AND rollout_since = ? RETURNING skill`;
    const params = [note, id, version, rollout.since];
    if (await this.#revisions.change(RELEASES_TOPIC, [{ sql, params, required: true }])) {
      this.#log({ level: 'error', event: 'rolled_back', skill: id, message: note });
    }
  }

  /** The clock has been set back since the rollout began, so no call would ever count. */
  async #restart(id: string, since: number): Promise<void> {
    const sql = 'UPDATE releases SET rollout_since = ? WHERE skill = ? AND rollout_since = ?';
    // The calls that prompted this look count too.
    await this.#revisions.change(RELEASES_TOPIC, [{ sql, params: [Date.now() - MINUTE_MS, id, since] }]);
    this.#called.add(id);
  }

  /** Leaves out calls that a wrong clock dated in the future, which would stay the latest for good. */
  async #sample(id: string, version: string, since: number): Promise<Sample[]> {
    const rows = await this.#db.read<VerdictColumns & { duration_ms: number }>(
      `SELECT ${JUDGED} FROM (
          SELECT version, status, replayed, started_at, ${JUDGED} FROM calls
          WHERE skill = ? AND id < ? ORDER BY id DESC LIMIT ?
        ) AS recent WHERE version = ? AND status = 'done' AND replayed = 0 AND started_at >= ? LIMIT ?`,
      [id, firstIdAt(Date.now() + MINUTE_MS), SCANNED_CALLS, version, since, SAMPLE_CALLS],
    );
    return rows.flatMap((row) => {
      const standing = storedStanding(row);
      return standing ? [{ failed: standing === 'failed', durationMs: row.duration_ms }] : [];
    });
  }
}
