import { backoff } from '../../core/backoff.js';
import type { ProjectParts } from '../../catalog/parts.js';
import type { ChatPlatform } from '../../config/settings/sections/chat/names.js';
import { DAY_MS } from '../../core/durations.js';
import type { Statement } from '../../store/database.js';
import { Claims } from './claims.js';
import type { ChatMessage, Delivery, Outlet, ReplyRoute } from './message.js';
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

const AT_ONCE = 32;
const KEEP_TRYING_MS = DAY_MS;
const RETRIES = { firstMs: 1000, maxMs: 600_000, jitter: 0.5 };

/** Replies that have yet to reach their platform. Any server may deliver one. */
export class Outbox {
  readonly claims: Claims<OutboxRow>;
  readonly #parts: ProjectParts;
  readonly #outlets: ReadonlyMap<ChatPlatform, Outlet>;
  readonly #seal: Seal<Post>;
  readonly #onRoom: () => void;

  constructor(parts: ProjectParts, outlets: ReadonlyMap<ChatPlatform, Outlet>, onRoom: () => void) {
    this.#parts = parts;
    this.#outlets = outlets;
    this.#onRoom = onRoom;
    this.#seal = new Seal(parts.key);
    this.claims = new Claims(parts, 'chat_outbox', 'due_at');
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

  deliverDue(): Promise<void> {
    const wanted = { platforms: [...this.#outlets.keys()], where: 'due_at <= ?', params: [Date.now()] };
    const deliver = async (row: OutboxRow): Promise<void> => {
      await this.#parts.db.write([await this.#try(row)]);
      this.#onRoom();
    };
    return this.claims.take(wanted, AT_ONCE - this.claims.size, deliver, ', tries = tries + 1');
  }

  /** For a platform that is set up no more. */
  async prune(): Promise<void> {
    const sql = 'DELETE FROM chat_outbox WHERE expires_at < ?';
    await this.#parts.db.write([{ sql, params: [Date.now() - KEEP_TRYING_MS] }]);
  }

  /** Gives what becomes of the row. */
  async #try(row: OutboxRow): Promise<Statement> {
    const post = this.#seal.open(row);
    const { maxPosts = Infinity, callId } = post ?? {};
    const giveUp = (reason: string): Statement => {
      const message = `A reply on ${row.platform} was not delivered: ${reason}.`;
      this.#parts.log({ level: 'warn', message, ...(callId && { call_id: callId }) });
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
    this.#parts.log({ level, message: `A reply on ${row.platform} failed: ${delivery.reason}.` });
    const pauseMs = refused ? 0 : Math.max(delivery.afterMs ?? 0, pauseAfter(row, maxPosts));
    return {
      sql: 'UPDATE chat_outbox SET owner = NULL, due_at = ?, refused = ? WHERE id = ? AND owner = ?',
      params: [
        Math.ceil(Math.min(Date.now() + pauseMs, row.expires_at)),
        refused ? 1 : row.refused,
        row.id,
        this.#parts.lease.owner,
      ],
    };
  }

  /** A platform may refuse a reply for what it says, so a plain word about that follows it. */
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
