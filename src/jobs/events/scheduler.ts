import { hash } from 'node:crypto';
import type { Cron } from 'croner';
import type { Database } from '../../store/database.js';
import type { Log } from '../../core/log.js';
import type { Settings } from '../../config/settings.js';
import type { Releases } from '../../catalog/releases/releases.js';
import { CLOCK_SLACK_MS } from '../../store/future-times.js';
import { type Repeating, repeat } from '../../store/repeat.js';
import { triggerRoleOf } from './trigger-role.js';

const POLL_MS = 250;

interface Schedule {
  id: string;
  skill: string;
  source: string;
  input: string;
  cron: Cron;
  firedAt: number;
  dueAt: number;
}

export interface SchedulerOptions {
  db: Database;
  log: Log;
  settings: () => Settings;
  releases: Releases;
}

/** Fires each schedule once in the project, however many servers run. Several missed times fire once. */
export class Scheduler {
  readonly #options: SchedulerOptions;
  readonly #onFired: () => void;
  readonly #polling: Repeating;
  #schedules: Schedule[] = [];
  #stale = true;

  constructor(options: SchedulerOptions, onFired: () => void) {
    this.#options = options;
    this.#onFired = onFired;
    options.releases.onChange(() => (this.#stale = true));
    this.#polling = repeat({ what: 'fire schedules', everyMs: POLL_MS, log: options.log }, () => this.#poll());
  }

  stop(): void {
    this.#polling.stop();
  }

  async #poll(): Promise<void> {
    if (this.#stale) {
      this.#stale = false;
      this.#schedules = await this.#load().catch((error: unknown) => {
        this.#stale = true;
        throw error;
      });
    }
    for (const schedule of this.#schedules) {
      const now = Date.now();
      if (schedule.firedAt > now + CLOCK_SLACK_MS) await this.#rewind(schedule, now);
      else if (schedule.dueAt <= now) await this.#fire(schedule);
    }
  }

  async #load(): Promise<Schedule[]> {
    const { db, releases } = this.#options;
    const wanted = [...releases.all()].flatMap(({ current }) =>
      (releases.isDisabled(current) ? [] : (current.skill?.manifest.triggers ?? []))
        .filter((trigger) => 'cron' in trigger)
        .map((trigger) => ({
          trigger,
          skill: current.id,
          id: hash('sha256', JSON.stringify([current.id, trigger])).slice(0, 16),
        })),
    );
    const stored = await db.read<{ id: string; fired_at: number }>('SELECT id, fired_at FROM schedules');
    const fired = new Map(stored.map(({ id, fired_at }) => [id, fired_at]));
    const ids = new Set(wanted.map(({ id }) => id));
    const now = Date.now();
    const added = [...ids].filter((id) => !fired.has(id)).map((id) => [id, now]);
    const removed = stored.filter(({ id }) => !ids.has(id)).map(({ id }) => [id]);
    if (added.length + removed.length > 0) {
      await db.write([
        { sql: 'INSERT INTO schedules (id, fired_at) VALUES (?, ?) ON CONFLICT DO NOTHING', each: added },
        { sql: 'DELETE FROM schedules WHERE id = ?', each: removed },
      ]);
    }
    if (wanted.length === 0) return [];
    const { Cron } = await import('croner');
    return wanted.map(({ id, skill, trigger }) => {
      const cron = new Cron(trigger.cron, { timezone: trigger.timezone ?? 'UTC' });
      const firedAt = fired.get(id) ?? now;
      const input = JSON.stringify(trigger.input ?? {});
      return { id, skill, source: `cron ${trigger.cron}`, input, cron, firedAt, dueAt: nextAfter(cron, firedAt) };
    });
  }

  /** The clock has been set back since the last firing, and the schedule would be silent until it had caught up. */
  async #rewind({ id, firedAt }: Schedule, now: number): Promise<void> {
    const sql = 'UPDATE schedules SET fired_at = ? WHERE id = ? AND fired_at = ?';
    await this.#options.db.write([{ sql, params: [now, id, firedAt] }]);
    this.#stale = true;
  }

  async #fire(schedule: Schedule): Promise<void> {
    const { id, skill, source, input, cron, firedAt } = schedule;
    const now = Date.now();
    // Without a role every firing would be a dead letter. `check` says what is missing.
    if (triggerRoleOf(skill, this.#options.settings()) === undefined) return;
    const won = await this.#options.db.write(
      [
        {
          sql: 'UPDATE schedules SET fired_at = ? WHERE id = ? AND fired_at = ? RETURNING id',
          params: [now, id, firedAt],
          required: true,
        },
        {
          // Do not start another run while the previous one is still going.
          sql: `INSERT INTO deliveries (id, source, skill, input, created_at, due_at) SELECT ?, ?, ?, ?, ?, ?
            WHERE NOT EXISTS (SELECT 1 FROM deliveries WHERE due_at IS NOT NULL AND id LIKE ?)`,
          params: [`cron-${id}-${now}`, source, skill, input, now, now, `cron-${id}-%`],
        },
      ],
      { sync: true },
    );
    Object.assign(schedule, { firedAt: now, dueAt: nextAfter(cron, now) });
    if (won) this.#onFired();
    else this.#stale = true;
  }
}

function nextAfter(cron: Cron, ms: number): number {
  return cron.nextRun(new Date(ms))?.getTime() ?? Infinity;
}
