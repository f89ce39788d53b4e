import { isSkillFailure } from '../../skill/blame.js';
import { type ErrorCode, messageOf } from '../../skill/errors.js';
import type { Log } from '../../skill/log.js';
import type { Database } from '../../store/database.js';
import { type Repeating, repeat } from '../../store/repeat.js';
import type { Revisions } from '../../store/revisions.js';
import { judgeCanary, type Sample } from './canary-verdict.js';
import { RELEASES_TOPIC } from './release-rows.js';
import type { Releases } from './releases.js';

const JUDGE_EVERY_MS = 500;
const SCANNED_CALLS = 50_000;
const SAMPLE_CALLS = 500;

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

  /** A process that made one call and ends still has its say. */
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

  async #sample(id: string, version: string, since: number): Promise<Sample[]> {
    const rows = await this.#db.read<{ error_code: ErrorCode | null; degraded: string | null; duration_ms: number }>(
      `SELECT error_code, degraded, duration_ms FROM (
          SELECT version, status, replayed, started_at, error_code, degraded, duration_ms FROM calls
          WHERE skill = ? ORDER BY id DESC LIMIT ?
        ) AS recent WHERE version = ? AND status = 'done' AND replayed = 0 AND started_at >= ? LIMIT ?`,
      [id, SCANNED_CALLS, version, since, SAMPLE_CALLS],
    );
    return rows
      .filter(({ error_code }) => error_code === null || isSkillFailure(error_code))
      .map((row) => ({ failed: row.error_code !== null || row.degraded === 'fallback', durationMs: row.duration_ms }));
  }
}
