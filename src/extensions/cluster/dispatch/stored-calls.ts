import { poolOf } from '../../../catalog/worker-pool.js';
import type { Skill } from '../../../core/skill.js';
import { queuedSkills } from '../../../jobs/queued-skills.js';
import type { JobRouter } from '../../../pipeline/dispatcher.js';
import type { Job } from '../../../pipeline/journal/rows.js';
import { waitForCall } from '../../../pipeline/journal/wait-for-call.js';
import { type Repeating, repeat } from '../../../store/repeat.js';
import type { QueueConsumer } from './queue-consumer.js';
import type { NodeContext } from './parts.js';
import type { StoredCall } from './queues.js';

const RECONCILE_MS = 2000;
/** Of each skill in each round, so that a round costs the same however long the backlog is. */
const RECONCILED_ROWS = 100;
const DEFAULT_WAIT_MS = 30_000;

interface Row {
  id: string;
  skill: string;
  job: string;
}

interface RankedRow extends Row {
  job_rank: number;
}

/**
 * Async, approved, resumed and recovered calls are rows in Postgres, and the queue only names them. So that Redis may
 * lose any name, the first rows of each skill are named again and again, and a worker whose queue is dry takes rows itself.
 */
export class StoredCalls implements JobRouter {
  readonly #node: NodeContext;
  readonly #consumers: ReadonlyMap<string, QueueConsumer>;
  #reconciling: Repeating | undefined;
  /** For a skill whose first rows wait for another pool: where the next round goes on, so that they hide none of ours. */
  #readUpTo = new Map<string, RankedRow>();

  constructor(node: NodeContext, consumers: ReadonlyMap<string, QueueConsumer>) {
    this.#node = node;
    this.#consumers = consumers;
  }

  open(): void {
    const { recovers, log } = this.#node;
    if (recovers)
      this.#reconciling = repeat({ what: 'queue stored calls', everyMs: RECONCILE_MS, log }, () => this.#reconcile());
  }

  close(): void {
    this.#reconciling?.stop();
  }

  /** Announces a row to the workers of its pool. A failure is harmless, since they also poll. */
  announce(call: StoredCall, skill: Skill | undefined): void {
    const { registry, queues } = this.#node;
    // A queue that nobody reads would only grow.
    if (registry.slotsOf(poolOf(skill)) > 0) queues.offer(poolOf(skill), [call]).catch(() => {});
  }

  roomFor(skillId: string): number {
    const { placement, slots } = this.#node;
    // A row does not say which version will serve it, so all of them must belong here.
    const mayTake = (skill: Skill | undefined): boolean =>
      this.#consumers.get(poolOf(skill))?.isDry ?? placement.fillsIn(skill);
    return this.#versionsOf(skillId).every(mayTake) ? (slots?.free ?? Infinity) : 0;
  }

  occupy(change: number): void {
    this.#node.slots?.occupy(change);
  }

  async handOver(callId: string): Promise<boolean> {
    const { db, placement } = this.#node;
    const [row] = await db.read<Row>("SELECT id, skill, job FROM calls WHERE id = ? AND status = 'queued'", [callId]);
    if (!row) return true;
    const { call, skill } = this.#open(row);
    if (placement.fillsIn(skill)) return false;
    this.announce(call, skill);
    const giveUpAt = Date.now() + (skill?.manifest.limits.queue_timeout_ms ?? DEFAULT_WAIT_MS);
    let runsHere = false;
    await waitForCall(this.#node, callId, ({ status }) => {
      if (status !== 'queued' || Date.now() > giveUpAt) return true;
      return (runsHere = placement.fillsIn(skill));
    });
    return !runsHere;
  }

  cancel(callId: string): void {
    void this.#node.bus.broadcast({ type: 'cancel', id: callId, reason: 'cancelled' });
  }

  async #reconcile(): Promise<void> {
    const { db, placement, queues, worker } = this.#node;
    const sql = `SELECT id, skill, job, job_rank FROM calls
      WHERE status = 'queued' AND skill = ? AND (job_rank, id) > (?, ?) ORDER BY job_rank, id LIMIT ?`;
    const isOurs = (skill: Skill | undefined): boolean => placement.serves(skill) || placement.fillsIn(skill);
    const readUpTo = this.#readUpTo;
    this.#readUpTo = new Map();
    for (const skillId of await queuedSkills(db)) {
      if (!this.#versionsOf(skillId).some(isOurs)) continue;
      const after = readUpTo.get(skillId) ?? { job_rank: Number.MIN_SAFE_INTEGER, id: '' };
      const page = await db.read<RankedRow>(sql, [skillId, after.job_rank, after.id, RECONCILED_ROWS]);
      const rows = page.map((row) => this.#open(row));
      const last = page[RECONCILED_ROWS - 1];
      if (last && !rows.every(({ skill }) => isOurs(skill))) this.#readUpTo.set(skillId, last);
      for (const { call, skill } of rows) if (placement.fillsIn(skill)) await worker().claim(call.id, skillId);
      for (const pool of placement.pools) {
        const calls = rows.filter(({ skill }) => poolOf(skill) === pool).map(({ call }) => call);
        if (calls.length > 0) await queues.offer(pool, calls).catch(() => {});
      }
    }
  }

  #open({ id, skill: skillId, job }: Row): { call: StoredCall; skill: Skill | undefined } {
    const { caller, range, priority, sessionId } = JSON.parse(job) as Job;
    const { resolver, releases } = this.#node;
    const named = resolver.find(caller, range === undefined ? skillId : `${skillId}@${range}`);
    // Resolves the version as the pipeline will. During a rollout that may give a version of another pool.
    const drawn = named && range === undefined ? resolver.canary(caller, skillId, sessionId ?? id)?.skill : undefined;
    return { call: { id, skill: skillId, priority }, skill: drawn ?? named ?? releases.get(skillId)?.current.skill };
  }

  /** The calls of a skill that is gone or broken are ended by the default pool. */
  #versionsOf(skillId: string): (Skill | undefined)[] {
    const skills = this.#node.catalog.versionsOf(skillId).flatMap(({ skill }) => skill ?? []);
    return skills.length > 0 ? skills : [undefined];
  }
}
