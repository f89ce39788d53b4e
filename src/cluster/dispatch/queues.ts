import { Queue } from 'bullmq';
import type { Call } from '../../skill/call.js';
import type { RedisLink } from '../redis-link.js';
import type { Envelope } from './envelope.js';

/** What a job carries: a direct call, or the name of a row in the store. */
export type Load = { call: Envelope } | { stored: { id: string; skill: string } };

export interface StoredCall extends Pick<Call, 'id' | 'priority'> {
  skill: string;
}

const TOP_PRIORITY = 100;
const RANKS = 2 * (TOP_PRIORITY + 1);

export function queuePrefix(redis: RedisLink): string {
  return redis.key('pool');
}

/** The sending side of BullMQ: one queue for each pool. Every method rejects with `STORE_UNAVAILABLE`, and quickly. */
export class Queues {
  readonly #redis: RedisLink;
  readonly #queues = new Map<string, Queue<Load>>();

  constructor(redis: RedisLink) {
    this.#redis = redis;
  }

  async send(pool: string, jobId: string, call: Envelope): Promise<void> {
    const { priority = 0, lineage } = call.request;
    // Work that has begun is finished first: a nested call keeps its parent waiting in a process.
    const rank = rankOf(priority) + (lineage?.chain.length ? 0 : RANKS);
    await this.#use(pool, (queue) => queue.add('call', { call }, { jobId, priority: rank }));
  }

  /** A row that the queue names already is not named twice. */
  async offer(pool: string, calls: StoredCall[]): Promise<void> {
    const jobs = calls.map(({ id, skill, priority }) => ({
      name: 'stored',
      data: { stored: { id, skill } },
      // After the direct calls of its priority, whose callers are waiting.
      opts: { jobId: `stored-${id}`, priority: rankOf(priority) + RANKS + 1 },
    }));
    await this.#use(pool, (queue) => queue.addBulk(jobs));
  }

  async isWaiting(pool: string, jobId: string): Promise<boolean> {
    const state = await this.#use(pool, (queue) => queue.getJobState(jobId));
    return state === 'prioritized' || state === 'waiting';
  }

  /** Gives false if a worker is taking it. */
  async withdraw(pool: string, jobId: string): Promise<boolean> {
    return (await this.#use(pool, (queue) => queue.remove(jobId))) === 1;
  }

  async #use<Value>(pool: string, work: (queue: Queue<Load>) => Promise<Value>): Promise<Value> {
    // BullMQ would wait for the connection.
    if (this.#redis.client.status !== 'ready') throw this.#redis.unavailable();
    return this.#redis.ask(work(this.#queues.get(pool) ?? this.#open(pool)));
  }

  #open(pool: string): Queue<Load> {
    const { client } = this.#redis;
    const queue = new Queue<Load>(pool, {
      connection: client,
      prefix: queuePrefix(this.#redis),
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
      streams: { events: { maxLen: 100 } },
    });
    queue.on('error', () => {});
    // A queue whose first command failed never works.
    queue.waitUntilReady().catch(async () => {
      this.#queues.delete(pool);
      await queue.close().catch(() => {});
    });
    this.#queues.set(pool, queue);
    return queue;
  }
}

/** BullMQ takes the lowest first, from 1. */
function rankOf(priority: number): number {
  return 1 + 2 * (TOP_PRIORITY - priority);
}
