import type { Catalog } from '../../catalog/catalog.js';
import type { Releases } from '../../catalog/releases/releases.js';
import type { Settings } from '../../config/settings.js';
import { DAY_MS, HOUR_MS } from '../../core/durations.js';
import { firstIdAt, IdSource } from '../../core/ids.js';
import type { LogEntry } from '../../core/log.js';
import type { QueueStore } from '../../store/leased-queue.js';
import { UNSETTLED } from '../../store/migrations/009-insight.js';
import { judge } from '../health/score.js';
import type { SkillHealth } from '../insight-shapes.js';
import { sumOf } from '../rollups/figures.js';
import { weekBeforeToday } from '../rollups/resolutions.js';
import { storedRollups } from '../rollups/sources.js';
import type { Alert } from './alert.js';
import { AlertQueue } from './queue.js';

const LOW_SCORE = 60;
/** Well above the alert threshold, so that a score hovering near it causes only one alert. */
const RECOVERED_SCORE = 70;
/** One failed call is too little for a health alert. */
const ENOUGH_CALLS = 5;
const UNKNOWN_LOOK_BACK_MS = 7 * DAY_MS;
const UNKNOWN_A_ROUND = 500;
/** In a cluster, how long no node must have found a skill broken before it can cause a new alert. */
const BROKEN_MS = 5 * 60_000;

type Finding = Pick<Alert, 'kind' | 'skill' | 'message' | 'score' | 'call_id'>;

export interface AlertOptions extends QueueStore {
  settings: () => Settings;
  catalog: Catalog;
  releases: Releases;
  clustered: boolean;
}

/** Decides what is worth an alert. Any process may queue one; a server also looks for them, and sends them. */
export class Alerts {
  readonly #options: AlertOptions;
  readonly #health: () => Promise<SkillHealth[]>;
  readonly #queue: AlertQueue;
  readonly #ids = new IdSource();
  /** A broken manifest names no owner, so the last good one's is remembered. */
  readonly #owners = new Map<string, string | undefined>();
  #lookedAt = 0;
  #closed = false;

  constructor(options: AlertOptions, health: () => Promise<SkillHealth[]>) {
    this.#options = options;
    this.#health = health;
    this.#queue = new AlertQueue(options, () => options.settings().alerts.channels);
  }

  async noteEvent({ event: kind, skill, message, data }: LogEntry): Promise<void> {
    if (!kind || skill === undefined) return;
    // A circuit opens in each process, and again after each failed probe. A rollback is logged once.
    // One caller's circuit must not keep the alert quiet about an outage for all.
    const subject = `${kind} ${skill}${data?.scope === 'caller' ? ' caller' : ''}`;
    await this.#raise({ kind, skill, message }, subject, kind === 'circuit_opened' ? HOUR_MS : 0);
  }

  /** One round of a server's watch. */
  async watch(): Promise<void> {
    try {
      if (Math.abs(Date.now() - this.#lookedAt) < this.#options.settings().alerts.check_every_ms) return;
      this.#lookedAt = Date.now();
      await this.#queue.forgetOld();
      await this.#lookAtSkills();
      await this.#lookAtCalls();
    } finally {
      if (!this.#closed) this.#queue.deliver();
    }
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#queue.close();
  }

  /** A lasting condition causes one alert, and another only after it has ended. */
  async #lookAtSkills(): Promise<void> {
    const { db, catalog, clustered } = this.#options;
    await catalog.verify();
    const lasting = 'SELECT subject FROM alert_marks WHERE quiet_until = ?';
    const told = await db.read<{ subject: string }>(lasting, [Number.MAX_SAFE_INTEGER]);
    const ended = new Set(told.map(({ subject }) => subject));
    const findings = new Map<string, Finding>();

    for (const { id, folder, skill, broken, pending, problems } of catalog.entries()) {
      if (skill) this.#owners.set(id, skill.manifest.owner);
      if (!broken || ended.delete(`skill_broken ${folder}`) || pending) continue;
      const cause = problems.find(({ severity }) => severity === 'error')?.message ?? '';
      const message = `${folder} does not load. ${cause}`.trim();
      const finding: Finding = { kind: 'skill_broken', skill: id, message };
      if (clustered) await this.#raiseOrRenew(finding, `skill_broken ${folder}`);
      else findings.set(`skill_broken ${folder}`, finding);
    }
    for (const health of await this.#health()) {
      const { id, score, reasons, recent, window } = health;
      if (score === null || score >= RECOVERED_SCORE || ended.delete(`health_low ${id}`)) continue;
      const { succeeded, failed } = health[window];
      // Old failures alone cause no alert when the skill is idle or healthy now.
      if (score >= LOW_SCORE || succeeded + failed < ENOUGH_CALLS || (recent.score ?? 100) >= LOW_SCORE) continue;
      const message = `Health is ${score}. ${reasons.slice(0, 2).join(' ')}`;
      findings.set(`health_low ${id}`, { kind: 'health_low', skill: id, score, message });
    }

    for (const [subject, finding] of findings) await this.#raise(finding, subject, Infinity);
    const each = [...ended].map((subject) => [subject]);
    if (each.length > 0) await db.write([{ sql: 'DELETE FROM alert_marks WHERE subject = ?', each }]);
  }

  /** Only a node that has loaded the code knows that it is broken, so no other may say that this has ended. */
  async #raiseOrRenew(finding: Finding, subject: string): Promise<void> {
    const { db, settings } = this.#options;
    const quietMs = Math.max(BROKEN_MS, 3 * settings().alerts.check_every_ms);
    const sql = 'UPDATE alert_marks SET quiet_until = ? WHERE subject = ? RETURNING subject';
    const renewed = await db.write([{ sql, params: [Date.now() + quietMs, subject], required: true }]);
    if (!renewed) await this.#raise(finding, subject, quietMs);
  }

  async #lookAtCalls(): Promise<void> {
    const calls = await this.#options.db.read<{ id: string; skill: string }>(
      `SELECT id, skill FROM calls WHERE ${UNSETTLED} AND id > ? AND NOT EXISTS (
        SELECT 1 FROM alert_marks WHERE subject = 'outcome_unknown ' || calls.id) ORDER BY id LIMIT ${UNKNOWN_A_ROUND}`,
      [firstIdAt(Date.now() - UNKNOWN_LOOK_BACK_MS)],
    );
    for (const { id, skill } of calls) {
      const message = `A call may or may not have taken effect. Find out, then run "skillyard calls settle ${id}".`;
      const finding: Finding = { kind: 'outcome_unknown', skill, call_id: id, message };
      await this.#raise(finding, `outcome_unknown ${id}`, UNKNOWN_LOOK_BACK_MS);
    }
  }

  async #raise(finding: Finding, subject: string, quietMs: number): Promise<void> {
    const { db, releases } = this.#options;
    const now = Date.now();
    const manifest = releases.get(finding.skill)?.current.skill?.manifest;
    const lastWeek = sumOf(await storedRollups(db).byStep(weekBeforeToday(now), finding.skill));
    const alert: Alert = {
      id: this.#ids.callId(now),
      ...finding,
      owner: (manifest ? manifest.owner : this.#owners.get(finding.skill)) ?? null,
      last_week_score: judge(lastWeek, manifest).score,
      at: new Date(now).toISOString(),
    };
    await this.#queue.add(alert, subject, quietMs);
  }
}
