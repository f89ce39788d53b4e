import { backoff } from '../../core/backoff.js';
import { hash } from 'node:crypto';
import type { ProjectParts } from '../../catalog/parts.js';
import type { AlertChannel } from '../../config/settings/sections/alerts.js';
import { DAY_MS, HOUR_MS } from '../../core/durations.js';
import { messageOf } from '../../core/errors.js';
import { firstIdAt } from '../../core/ids.js';
import type { Alert } from './alert.js';
import { SEND_TIMEOUT_MS, SERVICES, send } from './services.js';

/** How long a channel is kept for a process that is sending to it. */
const CLAIM_MS = 3 * SEND_TIMEOUT_MS;
const LONGEST_BACKOFF_MS = 5 * 60_000;

type Parts = Pick<ProjectParts, 'db' | 'settings' | 'log'>;

/** Alerts on their way out. What was said, what waits and when a channel is next free are all in the store. */
export class AlertQueue {
  readonly #parts: Parts;
  readonly #sending = new Map<string, Promise<void>>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Queues the alert for every channel, unless its subject is still to be kept quiet about. */
  async add(alert: Alert, subject: string, quietMs: number): Promise<void> {
    const { db, settings } = this.#parts;
    const now = Date.now();
    const mark = `INSERT INTO alert_marks (subject, quiet_until) VALUES (?, ?) ON CONFLICT (subject)
      DO UPDATE SET quiet_until = excluded.quiet_until WHERE alert_marks.quiet_until <= ? RETURNING subject`;
    await db.write([
      { sql: mark, params: [subject, Math.min(now + quietMs, Number.MAX_SAFE_INTEGER), now], required: true },
      {
        sql: 'INSERT INTO alert_queue (channel, id, alert) VALUES (?, ?, ?) ON CONFLICT DO NOTHING',
        each: settings().alerts.channels.map((channel) => [keyOf(channel), alert.id, JSON.stringify(alert)]),
      },
    ]);
  }

  /** Starts a message on each channel that is free. A slow channel holds up no other. */
  deliver(): void {
    const { settings, log } = this.#parts;
    for (const [index, channel] of settings().alerts.channels.entries()) {
      const key = keyOf(channel);
      if (this.#sending.has(key)) continue;
      const name = `alert channel ${index + 1} (${channel.type})`;
      const sending = this.#sendWaiting(channel, key, name)
        // The store's own failures are reported by whoever looks for alerts.
        .catch((error: unknown) => log({ level: 'debug', message: `Cannot serve ${name}: ${messageOf(error)}` }))
        .finally(() => this.#sending.delete(key));
      this.#sending.set(key, sending);
    }
  }

  async forgetOld(): Promise<void> {
    const { db, log } = this.#parts;
    const now = Date.now();
    const dropped = await db.write([
      { sql: 'DELETE FROM alert_marks WHERE quiet_until <= ?', params: [now] },
      { sql: 'DELETE FROM alert_queue WHERE id < ? RETURNING id', params: [firstIdAt(now - DAY_MS)] },
    ]);
    if (dropped?.length)
      log({ level: 'error', message: `Alerts dropped, after a day without being delivered: ${dropped.length}.` });
  }

  async close(): Promise<void> {
    await Promise.all(this.#sending.values());
  }

  async #sendWaiting(channel: AlertChannel, key: string, name: string): Promise<void> {
    const { db, log } = this.#parts;
    const { gapMs, maxAlerts } = SERVICES[channel.type];
    const now = Date.now();
    const due = `SELECT id FROM alert_queue WHERE channel = ?
      AND NOT EXISTS (SELECT 1 FROM alert_channels WHERE channel = ? AND next_at > ?) LIMIT 1`;
    if ((await db.read(due, [key, key, now])).length === 0) return;
    const claim = `INSERT INTO alert_channels (channel, next_at, failures) VALUES (?, ?, 0) ON CONFLICT (channel)
      DO UPDATE SET next_at = excluded.next_at WHERE alert_channels.next_at <= ? RETURNING failures`;
    const params = [key, Date.now() + CLAIM_MS, now];
    const [state] = (await db.write<{ failures: number }>([{ sql: claim, params }])) ?? [];
    if (!state) return;

    const waiting = 'SELECT alert FROM alert_queue WHERE channel = ? ORDER BY id LIMIT ?';
    const rows = await db.read<{ alert: string }>(waiting, [key, maxAlerts]);
    const alerts = rows.map(({ alert }) => JSON.parse(alert) as Alert);
    const refusal = alerts.length > 0 ? await send(channel, alerts) : undefined;
    const failures = refusal ? state.failures + 1 : 0;
    const backoffMs = backoff({ firstMs: gapMs, maxMs: LONGEST_BACKOFF_MS }, failures);
    const waitMs = Math.max(backoffMs, Math.min(refusal?.waitMs ?? 0, HOUR_MS));
    if (refusal) {
      const message = `Cannot send to ${name}: ${refusal.reason}. The next try is in ${Math.ceil(waitMs / 1000)} s.`;
      log({ level: 'warn', message });
    }
    const free = 'UPDATE alert_channels SET next_at = ?, failures = ? WHERE channel = ?';
    const sent = refusal ? [] : alerts.map(({ id }) => [key, id]);
    await db.write([
      { sql: free, params: [Date.now() + waitMs, failures, key] },
      { sql: 'DELETE FROM alert_queue WHERE channel = ? AND id = ?', each: sent },
    ]);
  }
}

/** The URL is a credential, so it stays out of the store. */
function keyOf({ url }: AlertChannel): string {
  return hash('sha256', url, 'base64url');
}
