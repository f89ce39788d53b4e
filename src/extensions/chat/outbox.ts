import { backoff } from '../../core/backoff.js';
import { DAY_MS } from '../../core/durations.js';
import type { Statement } from '../../store/database.js';
import { LeasedQueue } from '../../store/leased-queue.js';
import type { ChatMessage, Delivery, Outlet, ReplyRoute } from './message.js';
import type { ChatOptions } from './options.js';
import type { ChatPlatform } from './platforms/names.js';
import { Seal } from './seal.js';

export interface Post extends ReplyRoute {
  message: ChatMessage;
  callId: string | undefined;
}

interface OutboxRow {
  id: string;
  platform: ChatPlatform;
  sealed: string;
  expires_at: number;
  /** With the one that is being made. It is counted first, so that a crash cannot overdraw the platform's budget. */
  tries: number;
  refused: number;
}

const REPLIES = { name: 'chat_outbox', order: ['due_at'], onClaim: 'tries = tries + 1' };
const POLL_MS = 200;
const AT_ONCE = 32;
const KEEP_TRYING_MS = DAY_MS;
const RETRIES = { firstMs: 1000, maxMs: 600_000, jitter: 0.5 };

/** Replies that have yet to reach their platform. Any server may deliver one. */
export class Outbox {
  readonly queue: LeasedQueue<OutboxRow>;
  readonly #options: ChatOptions;
  readonly #outlets: ReadonlyMap<ChatPlatform, Outlet>;
  readonly #seal: Seal<Post>;

  constructor(options: ChatOptions, outlets: ReadonlyMap<ChatPlatform, Outlet>) {
    this.#options = options;
    this.#outlets = outlets;
    this.#seal = new Seal(options.key);
    this.queue = new LeasedQueue(options, REPLIES, {
      fill: () => this.#deliverDue(),
      polling: { what: 'deliver chat replies', everyMs: POLL_MS },
      refills: true,
    });
  }

  add(id: string, platform: ChatPlatform, post: Post): Statement {
    const now = Date.now();
    const expiresAt = Math.floor(Math.min(post.expiresAt ?? Infinity, now + KEEP_TRYING_MS));
    return {
      sql: 'INSERT INTO chat_outbox (id, platform, sealed, due_at, expires_at) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING',
      params: [id, platform, this.#seal.close(id, post), now, expiresAt],
    };
  }

  remove(id: string): Statement {
    return { sql: 'DELETE FROM chat_outbox WHERE id = ?', params: [id] };
  }

  /** Removes the replies of a platform that is no longer set up. */
  async prune(): Promise<void> {
    const sql = 'DELETE FROM chat_outbox WHERE expires_at < ?';
    await this.#options.db.write([{ sql, params: [Date.now() - KEEP_TRYING_MS] }]);
  }

  async #deliverDue(): Promise<void> {
    const platforms = [...this.#outlets.keys()];
    if (platforms.length === 0) return;
    const where = `due_at <= ? AND platform IN (${platforms.map(() => '?').join()})`;
    const due = { where, params: [Date.now(), ...platforms], limit: AT_ONCE - this.queue.size };
    await this.queue.take(due, async (row) => this.#options.db.write([await this.#try(row)]));
  }

  /** Gives the statement that removes the row, or schedules its next try. */
  async #try(row: OutboxRow): Promise<Statement> {
    const post = this.#seal.open(row);
    const { maxPosts = Infinity, callId } = post ?? {};
    const giveUp = (reason: string): Statement => {
      const message = `A reply on ${row.platform} was not delivered: ${reason}.`;
      this.#options.log({ level: 'warn', message, ...(callId && { call_id: callId }) });
      return this.remove(row.id);
    };
    if (!post) return giveUp('it was stored under another key');
    if (Date.now() >= row.expires_at) return giveUp('its time has run out');
    if (row.tries > maxPosts) return giveUp('the platform allows no more tries');

    const delivery = await this.#send(row, post);
    if (delivery.outcome === 'done') return this.remove(row.id);
    const refused = delivery.outcome === 'refused';
    if (row.tries >= maxPosts || (refused && row.refused === 1)) return giveUp(delivery.reason);
    const level = refused ? 'warn' : 'debug';
    this.#options.log({ level, message: `A reply on ${row.platform} failed: ${delivery.reason}.` });
    const pauseMs = refused ? 0 : Math.max(delivery.afterMs ?? 0, pauseAfter(row, maxPosts));
    const due_at = Math.ceil(Math.min(Date.now() + pauseMs, row.expires_at));
    return this.queue.release(row.id, { due_at, refused: refused ? 1 : row.refused });
  }

  /** A platform may refuse a reply for what it says, so a short notice is sent in its place. */
  async #send({ id, platform, refused }: OutboxRow, { address, message, callId }: Post): Promise<Delivery> {
    const text = `The chat platform refused the reply${callId ? ` about call ${callId}` : ''}. The server's log says why.`;
    const outlet = this.#outlets.get(platform);
    const delivery = await outlet?.deliver?.(address, refused ? { text, private: message.private } : message, id);
    return delivery ?? { outcome: 'retry', reason: 'the settings now allow no late reply' };
  }
}

/** A small budget of tries is spread over minutes, so that a short outage does not use it up. */
function pauseAfter({ tries, expires_at }: OutboxRow, maxPosts: number): number {
  const pauseMs = backoff({ ...RETRIES, factor: maxPosts === Infinity ? 2 : 8 }, tries);
  return Math.min(pauseMs, Math.max((expires_at - Date.now()) / 2, RETRIES.firstMs));
}
