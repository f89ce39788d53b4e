import type { Settings } from '../../config/settings.js';
import type { Call, GrantedSecrets } from '../../core/call.js';
import type { Owner } from '../../core/caller.js';
import { messageOf, type SkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { Log, LogLevel } from '../../core/log.js';
import type { LoadParams, Thrown } from '../../core/messages.js';
import type { Skill, Snapshot } from '../../core/skill.js';
import type { MockNetwork } from '../../egress/mock-network.js';
import { createTunnel } from '../../egress/tunnel.js';
import { type Fields, MIN_FRAME_BYTES } from '../channel/channel.js';
import { ChannelViolation } from '../channel/frame-decoder.js';
import type { FolderSet } from '../folders/folder-set.js';
import { type AttemptServices, OPEN_INVOKES } from './attempt.js';
import { Attempts } from './attempts.js';
import { checkDeclared, statedSchemas } from './declared.js';
import { crashed, type Death, ENDED_BY_HOST, readThrown } from './death.js';
import { describeDeath, LoadFailure, refusalNote, startFailure } from './failures.js';
import { type GuestProcess, NO_CALLER, type Tenant } from './guest-process.js';
import { MemoryGauge } from './memory-gauge.js';
import { Redactor } from './redactor.js';
import { RefRange } from './ref-range.js';
import { ScratchSweeper } from './scratch-sweeper.js';
import { SkillOutput } from './skill-output.js';
import { TreeSweeper } from './tree-sweeper.js';

const MIN_LOAD_TIMEOUT_MS = 10_000;
const DESTROY_TIMEOUT_MS = 2000;

/** What a process is to run, and what the host offers it. */
export interface Assignment {
  skill: Skill;
  snapshot: Snapshot;
  settings: () => Settings;
  log: Log;
  secrets: GrantedSecrets | undefined;
  folders: FolderSet | undefined;
  mockNetwork: MockNetwork | undefined;
  attend: (call: Call) => AttemptServices;
  /** `call` is live in that process, or undefined for the process's own needs. */
  serveCache: (method: string, params: Fields, call: Call | undefined) => Promise<Json>;
}

export interface ProcessOwner {
  /** A call has left. `ms` is how long it spent in the code. */
  onLeave(ms: number): void;
  /** Runs elsewhere a call that this process never began. */
  rerun(call: Call, failure: SkillError): Promise<Json>;
}

/** One process with a skill in it: loads it, routes what it says, and ends it. */
export class SkillProcess implements Tenant {
  readonly guest: GuestProcess;
  readonly attempts: Attempts;
  readonly memory: MemoryGauge;
  readonly sweeper: ScratchSweeper | TreeSweeper | undefined;
  phase: 'loading' | 'serving' | 'destroying' = 'loading';
  readonly #assignment: Assignment;
  readonly #output: SkillOutput;
  readonly #outputBytes: number;
  readonly #refs = new RefRange();
  #tunnel: ReturnType<typeof createTunnel> | undefined;
  /** The open `load` or `destroy` request. */
  #hook: { id: number; settle(thrown: Thrown | undefined): void } | undefined;
  /** The guest's reply to the last of those. */
  #hookResult: unknown;

  constructor(guest: GuestProcess, assignment: Assignment, owner: ProcessOwner) {
    const { skill, log, settings, secrets, attend } = assignment;
    guest.redactor = new Redactor(secrets);
    this.guest = guest;
    this.#assignment = assignment;
    this.#outputBytes = settings().limits.output_bytes;
    this.#output = new SkillOutput(
      skill.id,
      log,
      guest.redactor,
      (death) => guest.kill(death),
      assignment.snapshot.origins,
    );
    this.memory = new MemoryGauge(() => guest.confined.memoryShare());
    const { scratch, tree } = guest.confined;
    if (scratch && skill.manifest.isolation === 'shared')
      this.sweeper = tree ? new TreeSweeper(tree) : new ScratchSweeper(scratch);
    this.attempts = new Attempts({
      skill,
      guest,
      output: this.#output,
      outputBytes: this.#outputBytes,
      attend,
      onLeave: (ms) => owner.onLeave(ms),
      rerun: (call, failure) => owner.rerun(call, failure),
    });
    if (tree) {
      guest.confined.listener = {
        isLive: () => this.#isLive(undefined),
        onRefused: (target) => this.attempts.attribution.onRefused(guest.redactor.mask(target), undefined),
        onConnect: (byGuest) => this.attempts.traffic?.onConnect(byGuest),
      };
    }
    guest.tenant = this;
    guest.hold(true);
    void guest.ended.then((death) => this.#onDeath(death));
  }

  /** Imports the code, runs no hook, and ends the process. Gives what the guest said, unchecked. Rejects as `load` does. */
  async readSchemas(): Promise<unknown> {
    await this.load(true);
    this.guest.kill();
    await this.guest.ended;
    return this.#hookResult;
  }

  /** Rejects with `SKILL_UNAVAILABLE`, and then the process is gone. */
  async load(schemasOnly = false): Promise<void> {
    const { skill, snapshot } = this.#assignment;
    const { guest } = this;
    try {
      const params = { ...(await this.#admit()), schemasOnly };
      const timeoutMs = Math.max(skill.manifest.timeout_ms, MIN_LOAD_TIMEOUT_MS);
      const thrown = await this.#runHook('load', params, timeoutMs, `its imports${schemasOnly ? '' : ' and onInit'}`);
      if (thrown) {
        if (thrown.stack) this.#output.write('error', thrown.stack);
        const message = thrown.message + refusalNote(skill, this.attempts.attribution.refusedHost);
        throw new LoadFailure(skill, snapshot, { ...thrown, message });
      }
      if (schemasOnly) return;
      checkDeclared(skill, snapshot, this.#hookResult);
      await this.sweeper?.markLoaded();
    } catch (error) {
      guest.kill();
      await guest.ended;
      throw error;
    }
    this.memory.markLoaded();
    this.attempts.idleSince = performance.now();
    if (this.phase === 'loading') this.phase = 'serving';
  }

  run(call: Call): Promise<Json> {
    const now = performance.now();
    const result = this.attempts.start(call, now);
    this.#output.creditCall();
    this.memory.sample(now);
    return result;
  }

  /** Runs `onDestroy`, for a bounded time, and ends the process. It must hold no calls. */
  async destroy(): Promise<void> {
    const loaded = this.phase === 'serving' && !this.guest.dying;
    this.phase = 'destroying';
    this.guest.hold(true);
    const thrown = loaded ? await this.#runHook('destroy', {}, DESTROY_TIMEOUT_MS, 'onDestroy') : undefined;
    if (thrown) this.#output.write('warn', `onDestroy failed: ${thrown.stack ?? thrown.message}`);
    this.guest.kill();
    await this.guest.ended;
  }

  onNotification(method: string, params: Fields, bytes: number): void {
    if (method.startsWith('net.')) return (this.#tunnel ??= this.#openTunnel()).receive(method, params);
    this.#output.charge(bytes);
    if (method === 'began') this.attempts.onBegan(params.call);
    else if (method === 'declined') this.attempts.onDeclined(params.call);
    else if (method === 'log') this.#output.onLog(params, this.attempts.live(params.call));
    else if (method === 'progress') this.#output.onProgress(params, this.attempts.live(params.call));
    else if (method === 'aborted') this.attempts.onAborted(params.call);
    else if (method === 'heap' && typeof params.share === 'number') this.memory.setHeap(params.share);
    else throw new ChannelViolation('a notification is unknown');
  }

  async onRequest(method: string, params: Fields): Promise<Json> {
    if (method.startsWith('cache.') && this.#isLive(params.call))
      return this.#assignment.serveCache(method, params, this.attempts.live(params.call));
    const services = this.attempts.servicesOf(params.call);
    if (!services) throw new Error(`${method} came after its call had ended. Await it within the call.`);
    if (method === 'file.create') this.#refs.claim(params.ref);
    return services.serve(method, params);
  }

  onReply(id: number, result: unknown, error: Fields | undefined, bytes: number): void {
    if (id !== this.#hook?.id) return this.attempts.onReply(id, result, error, bytes);
    this.#hookResult = result;
    this.#hook.settle(error && readThrown(error.data, this.guest.redactor));
  }

  ownerOf(replyId: number | undefined): Owner {
    return this.attempts.attribution.ownerOf(replyId) ?? NO_CALLER;
  }

  onWaited(ms: number): void {
    this.attempts.extendDeadlines(ms);
  }

  onOutput(level: LogLevel, text: string): void {
    this.#output.onText(level, text, this.attempts.attribution.writer);
    this.attempts.next.forbid();
  }

  async #admit(): Promise<Omit<LoadParams, 'schemasOnly'>> {
    const { skill, snapshot, secrets } = this.#assignment;
    if (!(await this.guest.booted)) {
      const { what, stack } = await this.guest.ended;
      throw startFailure(skill, `its process ${what}${stack ? `: ${stack.slice(-1000)}` : ''}`);
    }
    const root = await this.guest.confined.admit(snapshot, skill.id).catch((error: unknown) => {
      throw startFailure(skill, messageOf(error));
    });
    const frameBytes = Math.max(this.#outputBytes + 1024, MIN_FRAME_BYTES);
    this.guest.channel.allowFrames(frameBytes);
    const { child, scratch } = this.guest.confined;
    const folders = { ...this.#assignment.folders?.paths, ...(scratch && { scratch }) };
    void this.#assignment.folders?.watch({
      pid: child.pid as number,
      running: () => !this.guest.dying,
      end: (death) => this.guest.kill(death),
    });
    const { memory_mb, calls_per_process } = skill.manifest.limits;
    if (skill.manifest.dependencies.length > 0) this.guest.channel.allowMoreRequests(calls_per_process * OPEN_INVOKES);
    return {
      root,
      entry: snapshot.entry,
      config: skill.config,
      secrets: secrets?.values ?? {},
      initSecrets: secrets?.shared ?? {},
      trust: secrets?.seal?.trust,
      textLength: this.guest.redactor.textLength,
      openInvokes: OPEN_INVOKES,
      refPrefix: this.#refs.prefix,
      scratch,
      folders,
      folderHint: this.#assignment.folders?.hint,
      shared: calls_per_process > 1,
      heapBytes: memory_mb * 1024 * 1024,
      outputBytes: this.#outputBytes,
      frameBytes,
      statedSchemas: statedSchemas(skill),
    };
  }

  /** Gives what went wrong, if anything did. */
  async #runHook(method: string, params: object, timeoutMs: number, what: string): Promise<Thrown | undefined> {
    const { guest } = this;
    const timer = setTimeout(() => guest.kill(crashed(`did not finish ${what} within ${timeoutMs} ms`)), timeoutMs);
    const outcome = await new Promise<Thrown | Death | undefined>((settle) => {
      this.#hook = { id: guest.channel.request(method, JSON.stringify(params)), settle };
      void guest.ended.then(settle);
    });
    clearTimeout(timer);
    this.#hook = undefined;
    if (!outcome || 'kind' in outcome) return outcome;
    const { skill } = this.#assignment;
    const message = `its process ${describeDeath(skill, outcome)}`;
    // A kill from outside says nothing about the code.
    if (method === 'load' && outcome.external) throw startFailure(skill, message);
    return { kind: 'error', message, stack: outcome.stack };
  }

  #isLive(id: unknown): boolean {
    if (id !== undefined) return this.attempts.live(id) !== undefined;
    return this.phase !== 'serving' || this.attempts.size > 0;
  }

  #openTunnel(): ReturnType<typeof createTunnel> {
    const { skill } = this.#assignment;
    return createTunnel({
      allowedHosts: skill.allowedHosts,
      timeoutMs: skill.manifest.network_policy.timeout_ms,
      mockNetwork: this.#assignment.mockNetwork,
      seal: this.#assignment.secrets?.seal,
      openHandover: this.guest.confined.openHandover,
      notify: (method, params) => this.guest.channel.notify(method, params),
      isLive: (call) => this.#isLive(call),
      onRequest: (event, call) => this.attempts.attribution.onRequest(event, call),
      onRefused: (host, call) => this.attempts.attribution.onRefused(this.guest.redactor.mask(host), call),
    });
  }

  #onDeath(death: Death): void {
    this.#tunnel?.close();
    this.#output.flush();
    if (this.phase === 'serving' && death !== ENDED_BY_HOST) {
      const words = `The process ${describeDeath(this.#assignment.skill, death)}`;
      this.#output.write('error', death.stack ? `${words}\n${death.stack}` : words, this.attempts.attribution.lone);
    }
    this.attempts.onDeath(death);
  }
}
