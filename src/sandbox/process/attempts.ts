import type { Call } from '../../core/call.js';
import { type Owner, ownerOf } from '../../core/caller.js';
import { cancelled, type SkillError } from '../../core/errors.js';
import { isObject, type Json } from '../../core/json.js';
import type { Thrown } from '../../core/messages.js';
import type { Skill } from '../../core/skill.js';
import type { RequestEvent } from '../../egress/connection.js';
import type { Fields } from '../channel/channel.js';
import { ChannelViolation } from '../channel/frame-decoder.js';
import { type Attempt, type AttemptServices, encodeCall, finishedFirst, type Stop } from './attempt.js';
import { BlockWatch, beginByOf, noteMove } from './block-watch.js';
import { crashed, type Death, OUT_OF_MEMORY, readThrown, withoutWords } from './death.js';
import { deathFailure, outputTooLarge, thrownFailure, timedOut } from './failures.js';
import type { GuestProcess } from './guest-process.js';
import type { SkillOutput } from './skill-output.js';
import { Vigil } from './spin-wait.js';

/** How long code has to stop by itself once its signal aborts. */
const GRACE_MS = 250;
/**
 * A process that sat idle for longer may have died or hung meanwhile, so it must confirm that it began a call.
 * Back-to-back calls are spared that message.
 */
const CONFIRM_AFTER_IDLE_MS = 2;
/** What a reply holds beside the output. */
const REPLY_BYTES = 128;
/** To abort a call that does not exist only asks for an answer. */
const PING = { call: 0, timedOut: false };
const BLOCKED: Death = { ...crashed('was blocked by code that did not yield, and was ended'), external: true };

export interface AttemptsOptions {
  skill: Skill;
  skillOf: (call: Call) => Skill;
  guest: GuestProcess;
  output: SkillOutput;
  outputBytes: number;
  attend(call: Call): AttemptServices;
  /** A call has left. `ms` is how long it spent in the code. */
  onLeave(ms: number): void;
  /** Runs elsewhere a call that this process never began. */
  rerun(call: Call, failure: SkillError): Promise<Json>;
}

/** The calls that one process holds: sends them, stops them, and answers each exactly once. */
export class Attempts {
  idleSince = performance.now();
  /** Calls that were told to stop and still may run. The process takes no new ones meanwhile. */
  stopping = 0;
  /** The last host refused to this process, for when the call that asked is not known. */
  refusedHost: string | undefined;
  readonly #options: AttemptsOptions;
  /** In order of deadline, since all have the same timeout. So one timer serves them all. */
  #held = new Map<number, Attempt>();
  /** The last call found another here, so the next is likely to have company too, and can share its write. */
  #overlapped = false;
  #firstOwner: Owner | undefined;
  /** It has served several callers, so what names no call may belong to any of them. */
  #mixed = false;
  readonly #vigil = new Vigil();
  readonly #watch = new BlockWatch({
    attempts: () => [...this.#held.values()],
    bytesRead: () => this.#options.guest.bytesRead,
    ping: () => this.#options.guest.channel.notify('abort', PING),
    onLate: (attempt) => this.#move(attempt),
    onStuck: () => this.#freeBystanders(),
  });
  #leftAt = -Infinity;
  #timer: NodeJS.Timeout | undefined;

  constructor(options: AttemptsOptions) {
    this.#options = options;
  }

  get size(): number {
    return this.#held.size;
  }

  get blocked(): boolean {
    return this.#watch.blocked;
  }

  /** The only call, if there is just one and no other caller's work can be left in the process. */
  get lone(): Call | undefined {
    return this.#held.size === 1 && !this.#mixed ? this.#held.values().next().value?.call : undefined;
  }

  get waitsOnNested(): boolean {
    for (const { services } of this.#held.values()) if (services?.waiting) return true;
    return false;
  }

  /** Undefined once the call has ended or has been told to stop. */
  servicesOf(id: unknown): AttemptServices | undefined {
    const attempt = this.#held.get(id as number);
    return attempt && !attempt.stop ? (attempt.services ??= this.#options.attend(attempt.call)) : undefined;
  }

  /** The call with this id, while its code may still act. */
  live(id: unknown): Call | undefined {
    const attempt = this.#held.get(id as number);
    return attempt?.stop?.abandoned ? undefined : attempt?.call;
  }

  start(call: Call, now: number): Promise<Json> {
    const { skill, skillOf, guest } = this.#options;
    if (skill.manifest.isolation === 'shared' && !this.#mixed) {
      const owner = ownerOf(call.caller);
      this.#mixed = owner !== (this.#firstOwner ??= owner);
      if (this.#mixed) this.refusedHost = undefined;
    }
    return new Promise((resolve, reject) => {
      const first = this.#held.size === 0;
      const confirm = first
        ? now - this.idleSince > CONFIRM_AFTER_IDLE_MS
        : skill.manifest.side_effect || now - this.#leftAt > CONFIRM_AFTER_IDLE_MS;
      const beginBy = confirm ? beginByOf(call, first) : undefined;
      const attempt: Attempt = {
        id: guest.channel.request(
          'call',
          encodeCall(call, confirm, beginBy, skillOf(call).manifest.mcp),
          !first || this.#overlapped,
        ),
        call,
        deadline: now + skill.manifest.timeout_ms,
        resolve,
        reject,
        onCancel: () => this.#stop(attempt, false),
        unconfirmed: confirm,
        beginBy,
        refusedHost: undefined,
        request: undefined,
        stop: undefined,
        services: undefined,
      };
      call.attempt.begin();
      call.cancellation.on(attempt.onCancel);
      this.#held.set(attempt.id, attempt);
      this.#overlapped = !first;
      if (confirm || !first) this.#watch.start();
      if (first) {
        this.refusedHost = undefined;
        this.#vigil.begin(now);
      }
      this.#timer ??= setTimeout(() => this.#expire(), skill.manifest.timeout_ms).unref();
    });
  }

  cancelAll(): void {
    for (const attempt of this.#held.values()) this.#stop(attempt, false);
  }

  onRefused(host: string, id: number | undefined): void {
    const attempt = id === undefined ? undefined : this.#held.get(id);
    if (attempt) attempt.refusedHost = host;
    else if (!this.#mixed) this.refusedHost = host;
  }

  /** A pooled connection may name no call, and any that is held may then be its user. */
  onRequest(event: RequestEvent, id: number | undefined): void {
    for (const attempt of id === undefined ? this.#held.values() : [this.#held.get(id)])
      if (attempt && attempt.request !== 'cut') attempt.request = event;
  }

  onBegan(id: unknown): void {
    const attempt = this.#held.get(id as number);
    if (attempt) attempt.unconfirmed = false;
  }

  onDeclined(id: unknown): void {
    this.#watch.hear();
    const attempt = this.#held.get(id as number);
    if (attempt?.beginBy !== undefined && !attempt.services) this.#move(attempt);
  }

  onAborted(id: unknown): void {
    this.#watch.hear();
    const attempt = this.#held.get(id as number);
    if (!attempt?.stop) return;
    attempt.stop.heard = true;
    if (!this.#options.skill.manifest.side_effect) this.#answerStopped(attempt, attempt.stop, false);
  }

  onReply(id: number, result: unknown, error: Fields | undefined, bytes: number): void {
    const { skillOf, guest, output, outputBytes } = this.#options;
    const attempt = this.#held.get(id);
    if (!attempt) throw new ChannelViolation('it answered a call that it does not hold');
    const skill = skillOf(attempt.call);
    this.#watch.hear();
    attempt.unconfirmed = false;
    const thrown = error && readThrown(error.data, guest.redactor);
    if (thrown?.kind === 'out-of-memory') return guest.kill(OUT_OF_MEMORY);
    const { stop } = attempt;
    // An effect that was complete before the abort arrived is better reported than left in doubt.
    if (stop && !(skill.manifest.side_effect && finishedFirst(stop, result, skill.manifest.timeout_ms))) {
      stop.noEffect = thrown?.noEffect === true;
      return this.#onStopped(attempt, stop);
    }
    let ms = 0;
    if (thrown?.kind === 'too-large' || (!thrown && bytes > outputBytes + REPLY_BYTES)) {
      fail(attempt, outputTooLarge(skill, outputBytes));
    } else if (thrown) {
      if (thrown.stack && thrown.kind !== 'invalid-input')
        output.onLog({ level: 'error', message: thrown.stack }, attempt.call);
      const unattributed = thrown.kind === 'network-denied' ? this.refusedHost : undefined;
      const lost = attempt.request === 'cut' || (attempt.request === 'sent' && thrown.interrupted === true);
      fail(attempt, thrownFailure(skill, thrown, attempt.refusedHost ?? unattributed, lost), thrown);
      ms = performance.now() - attempt.deadline + skill.manifest.timeout_ms;
    } else if (isObject(result) && result.output !== undefined && typeof result.ms === 'number') {
      attempt.services?.end(true);
      attempt.resolve(result.output as Json);
      ms = result.ms;
    } else {
      throw new ChannelViolation('a reply is malformed');
    }
    this.#release(attempt, ms);
  }

  /** Answers every call that the process still held when it ended. */
  onDeath(death: Death): void {
    const { guest } = this.#options;
    clearTimeout(this.#timer);
    const attempts = [...this.#held.values()];
    this.#held.clear();
    const neverBegan = ({ id, unconfirmed, services }: Attempt): boolean =>
      !guest.garbled && !services && (unconfirmed || id > guest.lastCall || id === guest.channel.unreadRequest);
    const told = this.#mixed ? withoutWords(death) : death;
    const shared = attempts.filter((attempt) => !neverBegan(attempt)).length > 1;
    for (const attempt of attempts) {
      const { call, stop } = attempt;
      call.cancellation.off(attempt.onCancel);
      clearTimeout(stop?.grace);
      if (stop?.answered) continue;
      const failure = deathFailure(this.#options.skillOf(call), told, attempt.refusedHost ?? this.refusedHost, shared);
      if (neverBegan(attempt)) this.#rerun(attempt, failure);
      else if (stop) this.#answerStopped(attempt, stop, shared && !stop.heard);
      else fail(attempt, failure);
    }
  }

  #rerun({ call, resolve }: Attempt, failure: SkillError): void {
    call.attempt.restart(this.#options.skill.manifest.limits.queue_timeout_ms);
    resolve(this.#options.rerun(call, failure));
  }

  #move(attempt: Attempt): void {
    const { skill, guest } = this.#options;
    // Work that an earlier call left behind is blocking it.
    if (this.blocked && this.#held.size === 1) guest.kill(BLOCKED);
    this.#release(attempt, skill.manifest.timeout_ms);
    if (attempt.stop?.answered) return;
    noteMove(attempt.call);
    this.#rerun(attempt, deathFailure(skill, BLOCKED, undefined, false));
  }

  /** Nothing says which call blocks the others. Without side effects, each can start again in a process of its own. */
  #freeBystanders(): void {
    const { skill, guest } = this.#options;
    const begun = [...this.#held.values()].filter(({ unconfirmed }) => !unconfirmed);
    if (!skill.manifest.side_effect && begun.length > 1) guest.kill(BLOCKED);
  }

  #expire(): void {
    this.#timer = undefined;
    const now = performance.now();
    for (const attempt of this.#held.values()) {
      if (attempt.deadline > now) {
        this.#timer = setTimeout(() => this.#expire(), attempt.deadline - now).unref();
        return;
      }
      this.#stop(attempt, true);
    }
  }

  #stop(attempt: Attempt, isTimeout: boolean): void {
    const { skill, guest } = this.#options;
    if (attempt.stop) return;
    const grace = setTimeout(() => this.#endGrace(stop), GRACE_MS);
    const stop: Stop = { timedOut: isTimeout, grace, heard: false, abandoned: false, answered: false, noEffect: false };
    attempt.stop = stop;
    this.stopping++;
    guest.channel.notify('abort', { call: attempt.id, timedOut: isTimeout });
    attempt.services?.stop(isTimeout || attempt.call.cancellation.reason === 'timeout');
    // A timeout may be another's fault, which only the guest's answer or silence tells.
    const blameIsClear = !isTimeout || (this.#held.size === 1 && !attempt.unconfirmed);
    if (!skill.manifest.side_effect && blameIsClear) this.#answerStopped(attempt, stop, false);
  }

  #endGrace(stop: Stop): void {
    stop.abandoned = true;
    if (stop.heard) return this.#killIfAbandoned();
    const what = 'stopped answering, and was ended';
    this.#options.guest.kill(stop.timedOut ? { code: 'TIMEOUT', what } : crashed(what));
  }

  #onStopped(attempt: Attempt, stop: Stop): void {
    const { skill } = this.#options;
    if (!skill.manifest.side_effect) {
      this.#answerStopped(attempt, stop, false);
      return this.#release(attempt, skill.manifest.timeout_ms);
    }
    // The function has returned, but work that it started may go on. Only the end of the process rules that out.
    clearTimeout(stop.grace);
    stop.heard = stop.abandoned = true;
    this.#killIfAbandoned();
  }

  #answerStopped(attempt: Attempt, stop: Stop, shared: boolean): void {
    if (stop.answered) return;
    stop.answered = true;
    const { noEffect } = stop;
    fail(
      attempt,
      stop.timedOut ? timedOut(this.#options.skillOf(attempt.call), { shared, noEffect }) : cancelled({ noEffect }),
    );
  }

  #release(attempt: Attempt, ms: number): void {
    this.#held.delete(attempt.id);
    this.#leftAt = performance.now();
    attempt.call.cancellation.off(attempt.onCancel);
    if (attempt.stop) {
      clearTimeout(attempt.stop.grace);
      this.stopping--;
    }
    if (this.#held.size === 0) {
      // A map that has grown old would keep what passes through it from being collected young.
      this.#held = new Map();
      this.#vigil.end((this.idleSince = this.#leftAt));
    } else if (this.stopping > 0) this.#killIfAbandoned();
    this.#options.onLeave(ms);
  }

  #killIfAbandoned(): void {
    if ([...this.#held.values()].every(({ stop }) => stop?.abandoned)) this.#options.guest.kill();
  }
}

function fail({ services, reject }: Attempt, failure: SkillError, thrown?: Thrown): void {
  reject(services?.judge(failure, thrown) ?? failure);
  services?.end(false);
}
