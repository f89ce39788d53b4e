import { backoff } from '../../core/backoff.js';
import type { Settings } from '../../config/settings.js';
import type { Releases } from '../../catalog/releases/releases.js';
import type { CallRequest, Lineage } from '../../core/call.js';
import { HOUR_MS } from '../../core/durations.js';
import { type ErrorCode, SkillError } from '../../core/errors.js';
import type { CallResult, Failure } from '../../core/result.js';
import type { Statement } from '../../store/database.js';
import { LeasedQueue, type QueueStore, type QueueTable } from '../../store/leased-queue.js';
import { triggerRoleOf } from './trigger-role.js';

const POLL_MS = 250;
/** Each skill has its own share, so that a slow one cannot hold up the others. */
const DELIVERIES_PER_SKILL = 16;
/** These errors are not retryable, but an operator may fix their cause before the next delivery. */
const MENDABLE: ReadonlySet<ErrorCode> = new Set(['SKILL_UNAVAILABLE', 'SECRET_MISSING', 'CANCELLED']);

const DELIVERIES: QueueTable = {
  name: 'deliveries',
  pending: 'due_at IS NOT NULL',
  order: ['due_at'],
  columns: 'id, source, skill, input, lineage, attempts, round',
  largeInputs: true,
};

interface DeliveryRow {
  id: string;
  source: string;
  skill: string;
  input: string;
  lineage: string | null;
  attempts: number;
  round: number;
}

type Send = (request: CallRequest, refusal?: SkillError) => Promise<CallResult>;

export interface EventWorkerOptions extends QueueStore {
  settings: () => Settings;
  releases: Releases;
}

/** Delivers each event at least once. Its idempotency key keeps a redelivery from repeating the effect. */
export class EventWorker {
  readonly #options: EventWorkerOptions;
  readonly #send: Send;
  readonly #persist: (statement: Statement) => Promise<unknown>;
  readonly #queue: LeasedQueue<DeliveryRow>;
  /** How many deliveries are under way, by skill. */
  readonly #underWay = new Map<string, number>();

  constructor(options: EventWorkerOptions, send: Send, persist: (statement: Statement) => Promise<unknown>) {
    this.#options = options;
    this.#send = send;
    this.#persist = persist;
    this.#queue = new LeasedQueue(options, DELIVERIES, {
      fill: () => this.#takeDue(),
      polling: { what: 'deliver events', everyMs: POLL_MS },
      refills: true,
      keepsOwnRows: true,
    });
  }

  /** Looks for deliveries now, not at the next poll. */
  wake(): void {
    this.#queue.wake();
  }

  /** Takes no more. The returned promise waits for those under way, which drain with other calls. */
  async stop(): Promise<void> {
    await this.#queue.stop();
    await this.#queue.drain();
  }

  async #takeDue(): Promise<void> {
    const now = Date.now();
    const due = 'SELECT DISTINCT skill FROM deliveries WHERE due_at <= ? AND owner IS NULL';
    for (const { skill } of await this.#options.db.read<{ skill: string }>(due, [now])) {
      const limit = DELIVERIES_PER_SKILL - (this.#underWay.get(skill) ?? 0);
      if (limit <= 0 || this.#queue.stopped) continue;
      const selection = { where: 'skill = ? AND due_at <= ?', params: [skill, now], limit, skill };
      for (const row of await this.#queue.claim(selection)) {
        this.#count(skill, 1);
        void this.#queue.run(row, () => this.#deliver(row).finally(() => this.#count(skill, -1)));
      }
    }
  }

  #count(skill: string, change: number): void {
    this.#underWay.set(skill, (this.#underWay.get(skill) ?? 0) + change);
  }

  async #deliver(row: DeliveryRow): Promise<void> {
    const role = triggerRoleOf(row.skill, this.#options.settings());
    const request: CallRequest = {
      skill: row.skill,
      input: JSON.parse(row.input),
      caller: { id: 'trigger', roles: role === undefined ? [] : [role], door: 'trigger' },
      idempotencyKey: `${row.id}:${row.round}`,
      lineage: row.lineage === null ? undefined : (JSON.parse(row.lineage) as Lineage),
    };
    const noRole = `No role is named to run "${row.skill}" for ${row.source}. Set triggers.role in skillyard.yaml.`;
    const result = await this.#send(request, role === undefined ? new SkillError('FORBIDDEN', noRole) : undefined);
    // A call that waits for a person, or a run that was interrupted, is stored and goes on by itself.
    const delivered = result.ok || result.error.details.waiting === true || result.error.details.resumes === true;
    await this.#persist(
      delivered ? { sql: 'DELETE FROM deliveries WHERE id = ?', params: [row.id] } : this.#failed(row, result),
    );
  }

  #failed(row: DeliveryRow, { error, call_id, trace_id }: Failure): Statement {
    const { max_deliveries, retry_delay_ms } = this.#options.settings().triggers;
    // This worker drains the outbox, so a full one counts as a failed attempt, or it would retry for ever.
    const noRoom = error.code === 'OVERLOADED' && error.details.limit !== 'limits.async_queue';
    const ranNothing = this.#queue.stopped || noRoom || error.code === 'RATE_LIMITED';
    const attempts = row.attempts + (ranNothing ? 0 : 1);
    const away = error.code === 'SKILL_NOT_FOUND' && !this.#options.releases.get(row.skill)?.current.skill;
    const again = (error.retryable || away || MENDABLE.has(error.code)) && attempts < max_deliveries;
    const delayMs = Math.max(
      backoff({ firstMs: retry_delay_ms, factor: 4, maxMs: HOUR_MS }, attempts),
      Number(error.details.retry_after_ms ?? 0),
    );
    if (!again) {
      const message = `${row.source} could not be delivered (${error.code}). See "skillyard events dead".`;
      this.#options.log({ level: 'error', skill: row.skill, call_id, trace_id, message });
    }
    return this.#queue.release(row.id, {
      attempts,
      due_at: again ? Date.now() + Math.min(delayMs, HOUR_MS) : null,
      call_id,
      error_code: error.code,
      error_message: error.message.slice(0, 500),
    });
  }
}
