import { backoff } from '../../core/backoff.js';
import { hash } from 'node:crypto';
import type { AlertChannel } from '../../config/settings/sections/alerts.js';
import { DAY_MS, HOUR_MS } from '../../core/durations.js';
import { messageOf } from '../../core/errors.js';
import { firstIdAt } from '../../core/ids.js';
import { LeasedQueue, type QueueStore } from '../../store/leased-queue.js';
import type { Alert } from './alert.js';
import { SERVICES, send } from './services.js';

/** A process claims a whole channel, since the gap between messages applies to the channel. */
const CHANNELS = { name: 'alert_channels', key: 'channel', order: ['next_at'], columns: 'channel AS id, failures' };
const HAS_ALERTS = 'EXISTS (SELECT 1 FROM alert_queue WHERE alert_queue.channel = alert_channels.channel)';
const LONGEST_BACKOFF_MS = 5 * 60_000;

interface ChannelRow {
  id: string;
  failures: number;
}

/** The outgoing alerts. What was sent, what waits and when each channel is next free are all in the store. */
export class AlertQueue {
  readonly #store: QueueStore;
  readonly #channels: () => AlertChannel[];
  readonly #queue: LeasedQueue<ChannelRow>;

  constructor(store: QueueStore, channels: () => AlertChannel[]) {
    this.#store = store;
    this.#channels = channels;
    this.#queue = new LeasedQueue(store, CHANNELS, {
      fill: () => this.#takeDue(),
      onError: (_id, error) => this.#noteFailure(error),
    });
  }

  /** Queues the alert for every channel, unless its subject is still in its quiet period. */
  async add(alert: Alert, subject: string, quietMs: number): Promise<void> {
    const keys = this.#channels().map(keyOf);
    const now = Date.now();
    const mark = `INSERT INTO alert_marks (subject, quiet_until) VALUES (?, ?) ON CONFLICT (subject)
      DO UPDATE SET quiet_until = excluded.quiet_until WHERE alert_marks.quiet_until <= ? RETURNING subject`;
    await this.#store.db.write([
      { sql: mark, params: [subject, Math.min(now + quietMs, Number.MAX_SAFE_INTEGER), now], required: true },
      {
        sql: 'INSERT INTO alert_queue (channel, id, alert) VALUES (?, ?, ?) ON CONFLICT DO NOTHING',
        each: keys.map((key) => [key, alert.id, JSON.stringify(alert)]),
      },
      {
        sql: 'INSERT INTO alert_channels (channel, next_at, failures) VALUES (?, 0, 0) ON CONFLICT DO NOTHING',
        each: keys.map((key) => [key]),
      },
    ]);
  }

  /** Starts a message on each channel that is free. A slow channel holds up no other. */
  deliver(): void {
    if (this.#channels().length > 0) this.#queue.poll().catch((error: unknown) => this.#noteFailure(error));
  }

  async forgetOld(): Promise<void> {
    const { db, log } = this.#store;
    const now = Date.now();
    const dropped = await db.write([
      { sql: 'DELETE FROM alert_marks WHERE quiet_until <= ?', params: [now] },
      { sql: 'DELETE FROM alert_queue WHERE id < ? RETURNING id', params: [firstIdAt(now - DAY_MS)] },
    ]);
    if (dropped?.length)
      log({ level: 'error', message: `Alerts dropped, after a day without being delivered: ${dropped.length}.` });
  }

  async close(): Promise<void> {
    await this.#queue.stop();
    await this.#queue.drain();
  }

  async #takeDue(): Promise<void> {
    const channels = this.#channels();
    const keys = channels.map(keyOf);
    const where = `next_at <= ? AND channel IN (${keys.map(() => '?').join()}) AND ${HAS_ALERTS}`;
    await this.#queue.take({ where, params: [Date.now(), ...keys], limit: keys.length }, (row) => {
      const index = keys.indexOf(row.id);
      return this.#sendWaiting(row, channels[index] as AlertChannel, index);
    });
  }

  /** Only for debugging, since whoever looks for alerts reports the store's failures. */
  #noteFailure(error: unknown): void {
    this.#store.log({ level: 'debug', message: `Cannot send alerts: ${messageOf(error)}` });
  }

  async #sendWaiting({ id: key, ...state }: ChannelRow, channel: AlertChannel, index: number): Promise<void> {
    const { db, log } = this.#store;
    const { gapMs, maxAlerts } = SERVICES[channel.type];
    const name = `alert channel ${index + 1} (${channel.type})`;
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
    const sent = refusal ? [] : alerts.map(({ id }) => [key, id]);
    await db.write([
      this.#queue.release(key, { next_at: Date.now() + waitMs, failures }),
      { sql: 'DELETE FROM alert_queue WHERE channel = ? AND id = ?', each: sent },
    ]);
  }
}

/** The URL is a credential, so it stays out of the store. */
function keyOf({ url }: AlertChannel): string {
  return hash('sha256', url, 'base64url');
}
