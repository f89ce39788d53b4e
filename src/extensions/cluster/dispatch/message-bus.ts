import { randomUUID } from 'node:crypto';
import type { Progress } from '../../../core/call.js';
import type { CancelReason } from '../../../core/cancellation.js';
import type { JsonObject } from '../../../core/json.js';
import type { LogEntry } from '../../../core/log.js';
import type { RedisLink } from '../redis-link.js';
import type { Answer } from './envelope.js';

/** From a worker to the node that waits. */
export type Report =
  | { type: 'holding'; ids: string[] }
  | { type: 'progress'; id: string; progress: Progress }
  | { type: 'log'; id: string; entry: LogEntry }
  | { type: 'question'; id: string; from: string; question: string; content: JsonObject }
  | { type: 'answer'; id: string; answer: Answer };

/** From the node that waits to the worker: what the caller said to a question. */
export type Response = { type: 'response'; id: string; question: string; content: JsonObject };

/** From any node to another. */
export type PeerMessage = { type: 'peer'; from: string; topic: string; sealed: string };

/** To every node. */
export type Notice = { type: 'cancel'; id: string; reason: CancelReason } | { type: 'workers' };

export type Message = Report | Response | PeerMessage | Notice;

/** Redis cuts off a subscriber that falls a few megabytes behind, so a long message is left under a key. */
const INLINE_CHARS = 64 * 1024;
const PARCEL = 'parcel:';
const PARCEL_MS = 30_000;

/** Messages between nodes. Any of them may be lost, so nothing may depend on a single one. */
export class MessageBus {
  readonly #redis: RedisLink;
  readonly #node: string;

  constructor(redis: RedisLink, node: string) {
    this.#redis = redis;
    this.#node = node;
  }

  /** Resolves once it listens, or at once while Redis is down. */
  async listen(onMessage: (message: Message) => void): Promise<void> {
    const redis = this.#redis;
    const subscriber = redis.connectPatiently();
    const read = async (text: string): Promise<void> => {
      const json = text.startsWith(PARCEL) ? await redis.client.getdel(redis.key(text)) : text;
      if (json) onMessage(JSON.parse(json) as Message);
    };
    subscriber.on('message', (_channel: string, text: string) => void read(text).catch(() => {}));
    const listening = subscriber.subscribe(redis.key(`node:${this.#node}`), redis.key('nodes')).catch(() => {});
    if (redis.client.status !== 'ready') return;
    await Promise.race([listening, new Promise((resolve) => subscriber.once('error', resolve))]);
  }

  /** Says whether that node was listening, or undefined where Redis is down. */
  async report(node: string, report: Exclude<Message, Notice>): Promise<boolean | undefined> {
    const redis = this.#redis;
    let text = JSON.stringify(report);
    try {
      if (text.length > INLINE_CHARS) {
        const parcel = PARCEL + randomUUID();
        await redis.client.set(redis.key(parcel), text, 'PX', PARCEL_MS);
        text = parcel;
      }
      return (await redis.client.publish(redis.key(`node:${node}`), text)) > 0;
    } catch {
      return undefined;
    }
  }

  async broadcast(notice: Notice): Promise<void> {
    await this.#redis.client.publish(this.#redis.key('nodes'), JSON.stringify(notice)).catch(() => {});
  }
}
