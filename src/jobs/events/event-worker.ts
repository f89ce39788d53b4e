import { backoff } from '../../core/backoff.js';
import type { ProjectParts } from '../../catalog/parts.js';
import type { CallRequest, Lineage } from '../../core/call.js';
import { HOUR_MS } from '../../core/durations.js';
import { type ErrorCode, messageOf, SkillError } from '../../core/errors.js';
import type { CallResult, Failure } from '../../core/result.js';
import { ClaimBudget, idsWithinBytes } from '../../store/claim-budget.js';
import type { Statement } from '../../store/database.js';
import { OWNER_IS_GONE } from '../../store/lease.js';
import { type Repeating, repeat } from '../../store/repeat.js';
import { triggerRoleOf } from './trigger-role.js';

const POLL_MS = 250;
/** Each skill has its own share, so that a slow one cannot hold up the others. */
const DELIVERIES_PER_SKILL = 16;
/** Not retryable as they stand, but an operator may mend them before the next delivery. */
const MENDABLE: ReadonlySet<ErrorCode> = new Set(['SKILL_UNAVAILABLE', 'SECRET_MISSING', 'CANCELLED']);

const DUE = `due_at <= ? AND (owner IS NULL OR (owner <> ? AND ${OWNER_IS_GONE}))`;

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

/** Makes each delivery at least once. Its key keeps a second time from having a second effect. */
export class Courier {
  readonly #parts: ProjectParts;
  readonly #send: Send;
  readonly #persist: (statement: Statement) => Promise<unknown>;
  readonly #polling: Repeating;
  readonly #underWay = new Map<Promise<void>, string>();
  readonly #budget = new ClaimBudget();
  #taking: Promise<void> = Promise.resolve();
  #wanted = false;
  #stopped = false;

  constructor(parts: ProjectParts, send: Send, persist: (statement: Statement) => Promise<unknown>) {
    this.#parts = parts;
    this.#send = send;
    this.#persist = persist;
    this.#polling = repeat({ what: 'deliver events', everyMs: POLL_MS, log: parts.log }, () => this.#takeDue());
  }

  /** Looks for deliveries now, not at the next poll. */
  wake(): void {
    if (this.#wanted) return;
    this.#takeDue().catch((error: unknown) => this.#parts.log({ level: 'debug', message: messageOf(error) }));
  }

  /** Takes no more. The returned promise waits for those under way, which drain with other calls. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#polling.stop();
    await this.#taking.catch(() => {});
    await Promise.all(this.#underWay.keys());
  }

  #takeDue(): Promise<void> {
    this.#wanted = true;
    const take = (): Promise<void> => this.#take();
    return (this.#taking = this.#taking.then(take, take));
  }

  async #take(): Promise<void> {
    this.#wanted = false;
    const { db, lease } = this.#parts;
    const due = [Date.now(), lease.owner, Date.now()];
    if (this.#stopped) return;
    for (const { skill } of await db.read<{ skill: string }>(
      `SELECT DISTINCT skill FROM deliveries WHERE ${DUE}`,
      due,
    )) {
      const room = DELIVERIES_PER_SKILL - [...this.#underWay.values()].filter((id) => id === skill).length;
      if (room <= 0 || this.#stopped) continue;
      const first = `SELECT id, due_at, octet_length(input) AS bytes FROM deliveries WHERE skill = ? AND ${DUE} ORDER BY due_at LIMIT ?`;
      // Postgres checks only the outer condition again, once another node has let go of the row.
      const sql = `UPDATE deliveries SET owner = ? WHERE ${DUE} AND id IN (${idsWithinBytes(first, 'due_at, id')})
        RETURNING id, source, skill, input, lineage, attempts, round`;
      const params = [lease.owner, ...due, skill, ...due, room, this.#budget.roomFor(skill)];
      for (const row of (await lease.take<DeliveryRow>([{ sql, params }])) ?? []) {
        const release = this.#budget.hold(skill, row.input);
        const delivery: Promise<void> = this.#deliver(row).then(() => {
          release?.();
          this.#underWay.delete(delivery);
          this.wake();
        });
        this.#underWay.set(delivery, skill);
      }
    }
  }

  async #deliver(row: DeliveryRow): Promise<void> {
    const role = triggerRoleOf(row.skill, this.#parts.settings());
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
    const { max_deliveries, retry_delay_ms } = this.#parts.settings().triggers;
    // To wait for room in the outbox without end would be to wait for itself.
    const noRoom = error.code === 'OVERLOADED' && error.details.limit !== 'limits.async_queue';
    const ranNothing = this.#stopped || noRoom || error.code === 'RATE_LIMITED';
    const attempts = row.attempts + (ranNothing ? 0 : 1);
    const away = error.code === 'SKILL_NOT_FOUND' && !this.#parts.releases.get(row.skill)?.current.skill;
    const again = (error.retryable || away || MENDABLE.has(error.code)) && attempts < max_deliveries;
    const delayMs = Math.max(
      backoff({ firstMs: retry_delay_ms, factor: 4, maxMs: HOUR_MS }, attempts),
      Number(error.details.retry_after_ms ?? 0),
    );
    if (!again) {
      const message = `${row.source} could not be delivered (${error.code}). See "skillyard events dead".`;
      this.#parts.log({ level: 'error', skill: row.skill, call_id, trace_id, message });
    }
    return {
      sql: 'UPDATE deliveries SET owner = NULL, attempts = ?, due_at = ?, call_id = ?, error_code = ?, error_message = ? WHERE id = ?',
      params: [
        attempts,
        again ? Date.now() + Math.min(delayMs, HOUR_MS) : null,
        call_id,
        error.code,
        error.message.slice(0, 500),
        row.id,
      ],
    };
  }
}
