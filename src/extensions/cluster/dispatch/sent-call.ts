import { poolOf } from '../../../catalog/worker-pool.js';
import type { Call } from '../../../core/call.js';
import { asSkillError, cancelled, SkillError } from '../../../core/errors.js';
import type { CallResult } from '../../../core/result.js';
import type { Skill } from '../../../core/skill.js';
import { MS_PER_PRIORITY_POINT } from '../../../core/wait-queue.js';
import type { Job } from '../../../vendor/bullmq.js';
import { fence, readRow } from './call-row.js';
import { type Answer, type Envelope, envelopeOf, runEnvelope } from './envelope.js';
import { goesOn, noWorker, workersDied } from './failures.js';
import type { NodeContext } from './parts.js';
import type { Load, Standing } from './queues.js';

/** A call that is neither in the queue nor reported by a worker for this long is lost. */
const SILENCE_MS = 3000;
const LOOK_MS = 1000;
const HURRIED_LOOK_MS = 200;
/** Even a skill that must never wait needs time to reach a free worker. */
const LEAST_WAIT_MS = 500;
const MAX_LOSSES = 3;

/** One direct call, from the moment that it is sent to a pool until it has an answer. */
export class SentCall {
  readonly call: Call;
  readonly #node: NodeContext;
  readonly #skill: Skill;
  readonly #pool: string;
  /** It may write a row or have an effect, so only the store can say that it did not run. */
  readonly #guarded: boolean;
  /** The calls that this node has sent to the pool for this caller, this one included. */
  readonly #line: ReadonlySet<SentCall>;
  /** Orders the line, by priority and age. */
  readonly #order: number;
  #firstSince: number | undefined;
  #job: Job<Load> | undefined;
  #deadline = 0;
  #sends = 0;
  #losses = 0;
  #heardAt = 0;
  /** A worker is known to have had the last delivery. */
  #taken = false;
  /** Since when the store has had no final word on a call that is not running. */
  #stuckSince: number | undefined;
  #answer: Answer | undefined;
  #wake: (() => void) | undefined;

  constructor(node: NodeContext, skill: Skill, call: Call, line: ReadonlySet<SentCall>) {
    this.call = call;
    this.#line = line;
    this.#order = performance.now() - call.priority * MS_PER_PRIORITY_POINT;
    this.#node = node;
    this.#skill = skill;
    this.#pool = poolOf(skill);
    this.#guarded = call.idempotencyKey !== undefined || node.resolver.hasEffects(skill);
  }

  /** Rejects only where the call has no row on another node, and never will. */
  async outcome(): Promise<Answer> {
    const { cancellation } = this.call;
    const wake = (): void => this.#wake?.();
    cancellation.on(wake);
    this.#restartClock();
    try {
      let final = await this.#send();
      while (!final) {
        if (!this.#answer) await this.#pause();
        const answer = this.#answer;
        this.#answer = undefined;
        final = await (answer ? this.#judge(answer) : this.#inquire());
      }
      return final;
    } finally {
      cancellation.off(wake);
    }
  }

  heard(): void {
    this.#heardAt = Date.now();
    this.#taken = true;
  }

  answered(answer: Answer): void {
    // The answer to a duplicate delivery must not replace that of the delivery which holds the row.
    if (!this.#answer?.journalled) this.#answer = answer;
    this.#wake?.();
  }

  get #jobId(): string {
    return `call-${this.call.id}-${this.#sends}`;
  }

  /** Only a caller's first call earns priority, or an old backlog would go before every newcomer. */
  #findStanding(): Standing {
    let place = 0;
    for (const other of this.#line) if (!other.#taken && other.#order < this.#order) place++;
    const now = performance.now();
    this.#firstSince = place === 0 ? (this.#firstSince ?? now) : undefined;
    return { place, firstForMs: Math.floor(now - (this.#firstSince ?? now)) };
  }

  #restartClock(): void {
    this.#deadline = Date.now() + Math.max(this.#skill.manifest.limits.queue_timeout_ms, LEAST_WAIT_MS);
  }

  #nextEnvelope(): Envelope {
    this.#sends++;
    this.#heardAt = Date.now();
    return envelopeOf(this.#node.journal.key, this.call, this.#skill, this.#node.lease.owner, this.#deadline);
  }

  async #send(): Promise<Answer | undefined> {
    const envelope = this.#nextEnvelope();
    try {
      this.#job = await this.#node.queues.send(this.#pool, this.#jobId, envelope, this.#findStanding());
      return undefined;
    } catch (error) {
      // Redis may have taken the job before it failed.
      return this.#giveUp(asSkillError(error));
    }
  }

  async #pause(): Promise<void> {
    const now = Date.now();
    const hurried = this.call.cancellation.reason !== undefined || now - this.#heardAt > SILENCE_MS;
    const untilDeadline = this.#taken ? Infinity : Math.max(this.#deadline - now, HURRIED_LOOK_MS);
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      timer = setTimeout(resolve, Math.min(hurried ? HURRIED_LOOK_MS : LOOK_MS, untilDeadline));
    });
    clearTimeout(timer);
    // This process was stalled, and has not yet read the messages that arrived meanwhile.
    if (Date.now() - now > 2 * LOOK_MS && this.#heardAt > 0) this.#heardAt = Date.now();
  }

  async #judge(answer: Answer): Promise<Answer | undefined> {
    const { result, journalled } = answer;
    const only = this.#sends === 1;
    if (this.call.cancellation.reason || !wasInterrupted(result)) {
      if (journalled || !this.#guarded || (only && result.ok && !result.replayed)) return answer;
      // Another delivery may have begun the call, or may yet.
      const fenced = await fence(this.#node, this.call).catch(() => undefined);
      if (fenced ?? only) return answer;
    }
    this.#taken = true;
    this.#heardAt = 0;
    return this.#recover();
  }

  async #inquire(): Promise<Answer | undefined> {
    const { bus, queues, placement } = this.#node;
    const { id, cancellation } = this.call;
    // Repeated at each check, since a worker may take the call just after the message arrives.
    if (cancellation.reason) await bus.broadcast({ type: 'cancel', id, reason: cancellation.reason });
    if (!this.#taken && (await queues.isWaiting(this.#pool, this.#jobId).catch(() => false))) {
      this.#heardAt = Date.now();
      if (!cancellation.reason && Date.now() < this.#deadline && !placement.fillsIn(this.#skill)) {
        if (this.#job) queues.rerank(this.#job, this.#findStanding()).catch(() => {});
        return undefined;
      }
      if (!(await queues.withdraw(this.#pool, this.#jobId).catch(() => false))) return undefined;
      this.#heardAt = 0;
    }
    return this.#answer || Date.now() - this.#heardAt <= SILENCE_MS ? undefined : this.#recover();
  }

  /** Nobody is known to have the call. */
  async #recover(): Promise<Answer | undefined> {
    const { placement, registry, executor } = this.#node;
    const { cancellation, onProgress, onLog, onElicit } = this.call;
    if (this.#guarded) {
      const followed = await this.#followRow();
      if (followed !== 'none') return followed;
    }
    if (cancellation.reason) return this.#giveUp(cancelled());
    if (this.#taken) {
      if (++this.#losses >= MAX_LOSSES) return this.#giveUp(workersDied(this.#skill, MAX_LOSSES));
      this.#taken = false;
      this.#restartClock();
    }
    if (placement.fillsIn(this.#skill))
      return this.#judge(
        await runEnvelope(this.#node.journal.key, executor(), this.#nextEnvelope(), {
          cancellation,
          onProgress,
          onLog,
          onElicit,
        }),
      );
    if (Date.now() < this.#deadline) return this.#send();
    return this.#giveUp(noWorker(this.#skill, registry.slotsOf(this.#pool) > 0));
  }

  async #followRow(): Promise<Answer | 'none' | undefined> {
    const row = await readRow(this.#node, this.call.id).catch(asSkillError);
    const stopping = this.call.cancellation.reason === 'shutdown';
    if (row instanceof SkillError) return this.#stuckFor(SILENCE_MS) || stopping ? this.#leave(row) : undefined;
    if (row.state === 'none') return 'none';
    this.#taken = true;
    // The worker stores a result that it could not send, just after it ends the row.
    if (row.state === 'ended')
      return row.kept || this.#stuckFor(SILENCE_MS) ? { result: row.result, journalled: true } : undefined;
    if (row.state === 'running') this.#stuckSince = undefined;
    const waitedOut = row.state === 'queued' && this.#stuckFor(this.#skill.manifest.limits.queue_timeout_ms);
    return stopping || waitedOut ? this.#leave(row.state === 'queued' ? 'resumes' : 'runs') : undefined;
  }

  #stuckFor(ms: number): boolean {
    return Date.now() - (this.#stuckSince ??= Date.now()) >= ms;
  }

  /** Throws `error`, unless a worker turns out to have begun. */
  async #giveUp(error: SkillError): Promise<Answer | undefined> {
    const fenced = !this.#guarded || (await fence(this.#node, this.call).catch(asSkillError));
    if (fenced instanceof SkillError) return this.#leave(fenced);
    if (!fenced) return undefined;
    void this.#node.bus.broadcast({ type: 'cancel', id: this.call.id, reason: 'cancelled' });
    throw error;
  }

  #leave(why: Parameters<typeof goesOn>[1]): Answer {
    return { result: goesOn(this.call, why), journalled: true };
  }
}

/** Its worker cancelled it by itself, as it shut down, and it can be sent again or will be resumed. */
function wasInterrupted(result: CallResult): boolean {
  if (result.ok || result.replayed) return false;
  const { code, details } = result.error;
  return code === 'CANCELLED' && (!details.effect || details.resumes === true);
}
