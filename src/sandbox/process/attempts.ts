import type { Call } from '../../core/call.js';
import type { SkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { Fields } from '../channel/channel.js';
import { ChannelViolation } from '../channel/frame-decoder.js';
import { answer, fail } from './answer.js';
import type { AttemptServices } from './attempt.js';
import { Attribution } from './attribution.js';
import { BlockWatch, beginByOf, noteMove } from './block-watch.js';
import { crashed, type Death, OUT_OF_MEMORY, readThrown, withoutWords } from './death.js';
import { deathFailure } from './failures.js';
import { encodeCall, type HeldCall, type Stop } from './held-call.js';
import { NextCalls } from './next-calls.js';
import type { SkillOutput } from './skill-output.js';
import { SpinWait } from './spin-wait.js';
import { finishedFirst, Stopper, type StopperOptions } from './stopper.js';
import { TreeTraffic } from './tree-traffic.js';

/**
 * A process that sat idle for longer may have died or hung meanwhile, so it must confirm that it began a call.
 * Back-to-back calls are spared that message.
 */
const CONFIRM_AFTER_IDLE_MS = 2;
/** Aborting a call that does not exist serves as a ping. */
const PING = { call: 0, timedOut: false };
const BLOCKED: Death = { ...crashed('was blocked by code that did not yield, and was ended'), external: true };

export interface AttemptsOptions extends StopperOptions {
  output: SkillOutput;
  outputBytes: number;
  attend(call: Call): AttemptServices;
  /** A call has left. `ms` is how long it spent in the code. */
  onLeave(ms: number): void;
  /** Runs elsewhere a call that this process never began. */
  rerun(call: Call, failure: SkillError): Promise<Json>;
}

/** The calls that one process holds: sends them, and answers each exactly once. */
export class Attempts {
  idleSince = performance.now();
  readonly attribution: Attribution = new Attribution(
    () => this.#held,
    () => this.next.size > 0,
  );
  /** For a process that may start programs, which holds one call at a time. */
  readonly traffic: TreeTraffic | undefined;
  /** Those that wait in the process for their turn. They count as held only once it has come. */
  readonly next: NextCalls;
  readonly #options: AttemptsOptions;
  #held = new Map<number, HeldCall>();
  /** The last call overlapped with another, so the next probably will too, and their writes can be batched. */
  #overlapped = false;
  readonly #spinWait = new SpinWait();
  readonly #watch = new BlockWatch({
    attempts: () => [...this.#held.values()],
    bytesRead: () => this.#options.guest.bytesRead,
    ping: () => this.#options.guest.channel.notify('abort', PING),
    onLate: (held) => {
      // Those behind it had less time to begin.
      this.next.takeBack(() => true);
      this.#move(held);
    },
    onStuck: () => this.#freeBystanders(),
  });
  readonly #stopper: Stopper;
  #leftAt = -Infinity;
  #closing = false;

  constructor(options: AttemptsOptions) {
    this.#options = options;
    const { confined, redactor } = options.guest;
    this.traffic = confined.tree && new TreeTraffic(confined.tree, redactor);
    this.#stopper = new Stopper(options, () => this.#held);
    this.next = new NextCalls(options.guest, ({ call, resolve }) => {
      // It keeps its deadline in the queue, and with that its place.
      const { waitUntil } = call.attempt;
      call.attempt.restart(0);
      call.attempt.waitUntil = waitUntil;
      resolve(options.rerun(call, deathFailure(options.skill, BLOCKED, undefined, false)));
    });
  }

  /** Calls that were told to stop and still may run. The process takes no new ones meanwhile. */
  get stopping(): number {
    return this.#stopper.count;
  }

  get size(): number {
    return this.#held.size;
  }

  /** For how long its oldest call has run. */
  get oldestMs(): number {
    const oldest = this.#held.values().next().value;
    return oldest ? performance.now() - oldest.deadline + this.#options.skill.manifest.timeout_ms : 0;
  }

  get blocked(): boolean {
    return this.#watch.blocked;
  }

  get waitsOnNested(): boolean {
    for (const { services } of this.#held.values()) if (services?.waiting) return true;
    return false;
  }

  /** Undefined once the call has ended or has been told to stop. */
  servicesOf(id: unknown): AttemptServices | undefined {
    const held = this.#held.get(id as number);
    return held && !held.stop ? (held.services ??= this.#options.attend(held.call)) : undefined;
  }

  /** The call with this id, while its code may still act. */
  live(id: unknown): Call | undefined {
    const held = this.#held.get(id as number);
    return held?.stop?.abandoned ? undefined : held?.call;
  }

  extendDeadlines(ms: number): void {
    for (const held of this.#held.values()) held.deadline += ms;
  }

  start(call: Call, now: number): Promise<Json> {
    const { skill, guest } = this.#options;
    if (skill.manifest.isolation === 'shared') this.attribution.onSharedCall(call);
    return new Promise((resolve, reject) => {
      const first = this.#held.size === 0;
      const queued = !first && skill.manifest.limits.calls_per_process === 1;
      const confirm = first
        ? now - this.idleSince > CONFIRM_AFTER_IDLE_MS
        : !queued && (skill.manifest.side_effect || now - this.#leftAt > CONFIRM_AFTER_IDLE_MS);
      const beginBy = confirm ? beginByOf(call, first) : queued ? this.next.beginBy : undefined;
      const held: HeldCall = {
        id: guest.channel.request('call', encodeCall(call, confirm, queued, beginBy), !first || this.#overlapped),
        call,
        deadline: now + skill.manifest.timeout_ms,
        resolve,
        reject,
        onCancel: () => (this.#held.has(held.id) ? this.#stopper.stop(held, false) : this.next.withdraw(held)),
        unconfirmed: confirm,
        queued,
        beginBy,
        refusedHost: undefined,
        request: undefined,
        stop: undefined,
        services: undefined,
      };
      call.attempt.begin();
      call.cancellation.on(held.onCancel);
      this.#overlapped = !first;
      if (queued) return this.next.add(held);
      this.#held.set(held.id, held);
      if (confirm || !first) this.#watch.start();
      if (first) {
        this.attribution.refusedHost = undefined;
        this.traffic?.reset();
        this.#spinWait.begin(now);
      }
      this.#stopper.watchDeadlines();
    });
  }

  cancelAll(): void {
    this.#closing = true;
    this.next.withdrawAll();
    for (const held of this.#held.values()) this.#stopper.stop(held, false);
  }

  onBegan(id: unknown): void {
    const held = this.#held.get(id as number);
    if (held) held.unconfirmed = false;
  }

  onDeclined(id: unknown): void {
    this.#watch.hear();
    const held = this.#held.get(id as number);
    if (!held) this.next.takeBack((next) => next.id === id);
    else if (held.beginBy !== undefined && !held.services) this.#move(held);
  }

  onAborted(id: unknown): void {
    this.#watch.hear();
    const held = this.#held.get(id as number);
    if (!held?.stop) return;
    held.stop.heard = true;
    if (!this.#options.skill.manifest.side_effect) this.#stopper.answer(held, held.stop, false);
  }

  onReply(id: number, result: unknown, error: Fields | undefined, bytes: number): void {
    const { skill, guest } = this.#options;
    const held = this.#held.get(id);
    if (!held) throw new ChannelViolation('it answered a call that it does not hold');
    this.#watch.hear();
    held.unconfirmed = false;
    const thrown = error && readThrown(error.data, guest.redactor);
    if (thrown?.kind === 'out-of-memory') return guest.kill(OUT_OF_MEMORY);
    const { stop } = held;
    // If the call finished before the abort arrived, report its result rather than an unknown outcome.
    if (stop && !(skill.manifest.side_effect && finishedFirst(stop, result, skill.manifest.timeout_ms))) {
      stop.noEffect = thrown?.noEffect === true;
      return this.#onStopped(held, stop);
    }
    // Only a call that the pipeline still runs will give its room back.
    if (!thrown && held.call.place !== -1) held.call.attempt.outputRoom = guest.channel.keepRoom();
    const reply = { result, thrown, bytes, refusedHost: this.attribution.refusedHost, traffic: this.traffic };
    this.#release(held, answer(held, skill, reply, this.#options));
  }

  /** Answers every call that the process still held when it ended. */
  onDeath(death: Death): void {
    const { guest } = this.#options;
    // The answers that let them begin may be among what was not read.
    while (guest.garbled && this.next.size > 0) this.#advance();
    const attempts = [...this.#held.values()];
    this.#held.clear();
    this.#stopper.close();
    const neverBegan = ({ id, unconfirmed, services }: HeldCall): boolean =>
      !guest.garbled && !services && (unconfirmed || id > guest.lastCall || id === guest.channel.unreadRequest);
    const told = this.attribution.mixed ? withoutWords(death) : death;
    const shared = attempts.filter((held) => !neverBegan(held)).length > 1;
    for (const held of attempts) {
      const { call, stop } = held;
      call.cancellation.off(held.onCancel);
      clearTimeout(stop?.grace);
      if (stop?.answered) continue;
      const failure = deathFailure(this.#options.skill, told, held.refusedHost ?? this.attribution.refusedHost, shared);
      if (neverBegan(held)) this.#rerun(held, failure);
      else if (stop) this.#stopper.answer(held, stop, shared && !stop.heard);
      else fail(held, failure);
    }
    this.next.takeBack(() => true);
  }

  /** The guest has answered a call, so it may have begun the next. */
  #advance(): void {
    const held = this.next.shift();
    if (!held) return;
    held.deadline = performance.now() + this.#options.skill.manifest.timeout_ms;
    this.#held.set(held.id, held);
    this.attribution.refusedHost = undefined;
    this.#stopper.watchDeadlines();
    if (held.call.cancellation.reason || this.#closing) this.#stopper.stop(held, false);
  }

  #rerun({ call, resolve }: HeldCall, failure: SkillError): void {
    call.attempt.restart(this.#options.skill.manifest.limits.queue_timeout_ms);
    resolve(this.#options.rerun(call, failure));
  }

  #move(held: HeldCall): void {
    const { skill, guest } = this.#options;
    // Work that an earlier call left behind is blocking it.
    if (this.blocked && this.#held.size === 1) guest.kill(BLOCKED);
    this.#release(held, held.queued ? 0 : skill.manifest.timeout_ms);
    if (held.stop?.answered) return;
    if (held.queued) return this.next.giveUp(held);
    noteMove(held.call);
    this.#rerun(held, deathFailure(skill, BLOCKED, undefined, false));
  }

  /** Nothing says which call blocks the others. Without side effects, each can start again in a process of its own. */
  #freeBystanders(): void {
    const { skill, guest } = this.#options;
    const begun = [...this.#held.values()].filter(({ unconfirmed }) => !unconfirmed);
    if (!skill.manifest.side_effect && begun.length > 1) guest.kill(BLOCKED);
  }

  #onStopped(held: HeldCall, stop: Stop): void {
    const { side_effect, timeout_ms } = this.#options.skill.manifest;
    // Programs that the call started end only with the process.
    if (side_effect || this.traffic) {
      this.#advance();
      return this.#stopper.abandon(stop);
    }
    this.#stopper.answer(held, stop, false);
    this.#release(held, timeout_ms);
  }

  #release(held: HeldCall, ms: number): void {
    this.#held.delete(held.id);
    this.#leftAt = performance.now();
    held.call.cancellation.off(held.onCancel);
    this.next.record(ms);
    this.#advance();
    this.#stopper.onLeft(held);
    if (this.#held.size === 0) {
      // Once a map is in V8's old generation, its short-lived entries survive minor collections. A new map avoids that.
      this.#held = new Map();
      this.#spinWait.end((this.idleSince = this.#leftAt));
    }
    this.#options.onLeave(ms);
  }
}
