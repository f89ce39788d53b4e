import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../core/errors.js';
import { type Job, Worker } from '../../../vendor/bullmq.js';
import type { NodeContext } from './parts.js';
import { type Load, queuePrefix } from './queues.js';
import type { Receiver } from './receiver.js';
import type { Slots } from './slots.js';

const BLOCK_SECONDS = 1;
const LOCK_MS = 5000;
const REST_MS = 500;

/**
 * Takes one pool's jobs from BullMQ while a slot is free. A job is done once it is handed over: from then on the node
 * that waits for the call, or the lease on its row, notices this worker's death, and does so without Redis.
 */
export class QueueConsumer {
  readonly #node: NodeContext;
  readonly #slots: Slots;
  readonly #receiver: Receiver;
  readonly #worker: Worker<Load>;
  readonly #taking: Promise<void>;
  #dry = false;
  #stopped = false;

  constructor(pool: string, node: NodeContext, slots: Slots, receiver: Receiver) {
    this.#node = node;
    this.#slots = slots;
    this.#receiver = receiver;
    this.#worker = new Worker<Load>(pool, null, {
      connection: node.redis.connectPatiently(),
      prefix: queuePrefix(node.redis),
      drainDelay: BLOCK_SECONDS,
      lockDuration: LOCK_MS,
      stalledInterval: LOCK_MS,
    });
    this.#worker.on('error', (error) => this.#note(error));
    this.#worker.startStalledCheckTimer().catch((error: unknown) => this.#note(error));
    this.#taking = this.#takeAll();
  }

  /** Whether no job competes for a free slot. */
  get isDry(): boolean {
    return this.#dry || this.#node.redis.client.status !== 'ready';
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    // A job that is on its way here is put back, unless Redis does not answer.
    const patience = sleep(BLOCK_SECONDS * 1000 + REST_MS, undefined, { ref: false });
    await Promise.race([this.#taking, patience]);
    await Promise.race([this.#worker.close(true), sleep(REST_MS, undefined, { ref: false })]);
  }

  async #takeAll(): Promise<void> {
    for (let count = 0; !this.#stopped; count++) {
      try {
        if (this.#slots.free > 0) await this.#takeOne(`${this.#node.lease.owner}:${count}`);
        else {
          this.#dry = false;
          await this.#slots.changed();
        }
      } catch (error) {
        this.#note(error);
        await sleep(REST_MS);
      }
    }
  }

  async #takeOne(token: string): Promise<void> {
    // A blocking fetch would delay noticing that the queue is empty.
    const job: Job<Load> | undefined = await this.#worker.getNextJob(token, { block: this.#dry });
    this.#dry = !job;
    if (!job) return this.#node.worker().catchUp();
    // Another pool, or the store, may have had the slot meanwhile.
    if (this.#stopped || this.#slots.free <= 0) await job.moveToWait(token);
    else this.#handOver(job, token).catch((error: unknown) => this.#note(error));
  }

  async #handOver(job: Job<Load>, token: string): Promise<void> {
    const { data } = job;
    if ('call' in data) this.#receiver.run(data.call);
    // Where the claim fails the row is still queued, and a poll will find it.
    else
      await this.#node
        .worker()
        .claim(data.stored.id, data.stored.skill)
        .catch((error: unknown) => this.#note(error));
    await job.moveToCompleted(null, token, false);
  }

  #note(error: unknown): void {
    if (!this.#stopped) this.#node.log({ level: 'debug', message: `BullMQ: ${messageOf(error)}` });
  }
}
