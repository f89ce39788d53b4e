import type { Call } from '../../../core/call.js';
import { MS_PER_PRIORITY_POINT } from '../../../core/wait-queue.js';
import { type Job, Queue } from '../../../vendor/bullmq.js';
import type { RedisLink } from '../redis-link.js';
import type { Envelope } from './envelope.js';

/** What a job carries: a direct call, or the name of a row in the store. */
export type Load = { call: Envelope } | { stored: { id: string; skill: string } };

export interface StoredCall extends Pick<Call, 'id' | 'priority'> {
  skill: string;
}

/** Where a direct call stands among those of its caller that wait for one pool. */
export interface Standing {
  /** How many of them go before it. */
  place: number;
  /** How long it has been the first of them. */
  firstForMs: number;
}

/** A caller gives at most 100. The rest is earned by waiting, and BullMQ's ranks end at 2 ** 21. */
const TOP_PRIORITY = 10_000;
/** The ranks of one priority: a direct call's is its place, and the last is for async calls. */
const PLACES = 100;
const RANKS = PLACES * (TOP_PRIORITY + 1);
/** Past its first few calls, a backlog ranks no higher than the default priority. */
const BACKLOG = { place: 5, priority: 50 };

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

  send(pool: string, jobId: string, call: Envelope, standing: Standing): Promise<Job<Load>> {
    return this.#use(pool, (queue) =>
      queue.add('call', { call }, { jobId, priority: directRankOf(call.request, standing) }),
    );
  }

  async rerank(job: Job<Load>, standing: Standing): Promise<void> {
    if (!('call' in job.data)) return;
    const priority = directRankOf(job.data.call.request, standing);
    if (priority !== job.priority) await this.#redis.ask(job.changePriority({ priority }));
  }

  /** A row that is already in the queue is not added again. */
  async offer(pool: string, calls: StoredCall[]): Promise<void> {
    const jobs = calls.map(({ id, skill, priority }) => ({
      name: 'stored',
      data: { stored: { id, skill } },
      // After the direct calls of its priority, whose callers are waiting.
      opts: { jobId: `stored-${id}`, priority: rankOf(priority, PLACES - 1) + RANKS },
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

  length(pool: string): Promise<number> {
    return this.#use(pool, (queue) => queue.count());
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

/**
 * Callers take turns: every caller's first call goes before anyone's second of that priority. Work that has begun is
 * finished first, since a nested call keeps its parent waiting in a process.
 */
function directRankOf({ priority = 0, lineage }: Envelope['request'], { place, firstForMs }: Standing): number {
  // Whole seconds count, so that equals keep their order.
  const earned = (firstForMs - (firstForMs % 1000)) / MS_PER_PRIORITY_POINT;
  const points = Math.min(priority + earned, place < BACKLOG.place ? TOP_PRIORITY : BACKLOG.priority);
  return rankOf(points, Math.min(place, PLACES - 2)) + (lineage?.chain.length ? 0 : RANKS);
}

/** BullMQ takes the lowest first, from 1. */
function rankOf(priority: number, place: number): number {
  return 1 + PLACES * (TOP_PRIORITY - priority) + place;
}
