import { AsyncLocalStorage } from 'node:async_hooks';
import { join } from 'node:path';
import type { SkillContext } from '../core/context.js';
import type { LogLevel } from '../core/log.js';
import type { CallParams, Declared, HostNotifications, LoadParams, Thrown } from '../core/messages.js';
import { createContext, createInitContext, RunningCall, type Surroundings } from './context.js';
import { describeThrown, relativeTo, type Wording } from './describe-thrown.js';
import { encodeOutput } from './encode-output.js';
import { watchHeap } from './heap-watch.js';
import type { HostLink } from './host-link.js';
import { loadSkill, type SkillModule } from './load-skill.js';
import { trustHost } from './network/trust-host.js';
import { NextCalls } from './next-calls.js';
import { Refusal } from './schemas/author-schemas.js';
import { exportSchemas } from './schemas/to-json-schema.js';
import { SecretReads } from './secret-reads.js';

/** Taken before the skill's code loads, which may replace it. */
const monotonicNs = process.hrtime.bigint.bind(process.hrtime);

interface Loaded {
  skill: SkillModule;
  params: LoadParams;
  sampleHeap: (now: number) => void;
}

/** Answers the host's requests with one skill's code. */
export class Guest {
  readonly #link: HostLink;
  readonly #running = new Map<number, RunningCall>();
  /** Used only where calls overlap, since it slows every promise of the process. */
  readonly #callOfTask = new AsyncLocalStorage<number>();
  readonly #next = new NextCalls<CallParams>({
    isIdle: () => this.#running.size === 0,
    start: (id, params) => this.#start(this.#loaded as Loaded, id, params),
    decline: (id) => this.#link.notify('declined', { call: id }),
  });
  #loaded: Loaded | undefined;
  #wording: Wording = { root: '', textLength: 8192 };
  #initReads: SecretReads | undefined;
  #lastCall = 0;
  #lastFile = 0;

  constructor(link: HostLink) {
    this.#link = link;
  }

  receive(method: string, params: unknown, id: number): void {
    if (method === 'call' && this.#loaded) this.#accept(this.#loaded, id, params as CallParams);
    else if (method === 'abort') this.#abort(params as HostNotifications['abort']);
    else if (method === 'load') this.#answer(id, () => this.#load(params as LoadParams));
    else if (method === 'destroy') this.#answer(id, () => this.#destroy());
  }

  /** The running call that the current code belongs to. A pooled client may outlive the call that created it. */
  currentCall(): number | undefined {
    const id = this.#loaded?.params.shared ? this.#callOfTask.getStore() : this.#lastCall;
    return id !== undefined && this.#running.has(id) ? id : undefined;
  }

  print(call: number | undefined, level: LogLevel, text: string): void {
    const { root, textLength } = this.#wording;
    this.#link.notify('log', { call, level, message: relativeTo(root, text).slice(0, textLength) });
  }

  /** Tells the host which calls never began, so that they can run elsewhere. */
  announceExit(status: number, uncaught?: { error: unknown }): void {
    const thrown = uncaught && describeThrown(uncaught.error, this.#wording);
    this.#link.notify('exiting', { lastCall: this.#lastCall, status, thrown });
  }

  #answer(id: number, work: () => Promise<unknown>): void {
    work().then(
      (result) => this.#link.reply(id, JSON.stringify(result ?? null)),
      (error: unknown) => this.#link.fail(id, describeThrown(error, this.#wording, this.#initReads?.undeclared)),
    );
  }

  async #load(params: LoadParams): Promise<Declared> {
    this.#wording = params;
    this.#initReads = new SecretReads(params.initSecrets, params.secrets);
    if (params.scratch) process.env[process.platform === 'win32' ? 'TEMP' : 'TMPDIR'] = params.scratch;
    if (params.trust) trustHost(params.trust);
    this.#link.frameBytes = params.frameBytes;
    process.chdir(params.root);
    const skill = await loadSkill(params.root, params.entry);
    const sides = (['input', 'output'] as const).filter((side) => skill.schemas[side] !== undefined);
    const declared = { sides, needsApproval: skill.needsApproval };
    if (params.schemasOnly) return exportSchemas(skill, declared, join(params.root, params.entry));
    // A logger that is kept from onInit still names the call that uses it.
    await skill.onInit?.(createInitContext(this.#surroundings(params, undefined), this.#initReads));
    const sampleHeap = watchHeap(
      params.heapBytes,
      (share) => this.#link.notify('heap', { share }),
      () => this.#running.size === 0,
    );
    sampleHeap(performance.now());
    this.#loaded = { skill, params, sampleHeap };
    return declared;
  }

  async #destroy(): Promise<void> {
    await this.#loaded?.skill.onDestroy?.();
  }

  #surroundings(params: LoadParams, call: number | undefined): Surroundings {
    return {
      link: this.#link,
      params,
      print: (level, text) => this.print(call ?? this.currentCall(), level, text),
      nextRef: () => params.refPrefix + (++this.#lastFile).toString(16).padStart(8, '0'),
    };
  }

  #accept(loaded: Loaded, id: number, params: CallParams): void {
    if (params.queued) this.#next.add(id, params);
    else this.#start(loaded, id, params);
  }

  #start(loaded: Loaded, id: number, { facts, confirm, beginBy, input }: CallParams): void {
    if (confirm) this.#link.notify('began', { call: id });
    if (beginBy && Number(monotonicNs() / 1_000_000n) >= beginBy) return this.#link.notify('declined', { call: id });
    const call = new RunningCall(id);
    this.#lastCall = id;
    this.#running.set(id, call);
    const context = createContext(this.#surroundings(loaded.params, id), call, facts);
    if (loaded.params.shared) void this.#callOfTask.run(id, () => this.#run(loaded, call, input, context));
    else void this.#run(loaded, call, input, context);
  }

  async #run(
    { skill, params, sampleHeap }: Loaded,
    call: RunningCall,
    input: unknown,
    context: SkillContext,
  ): Promise<void> {
    const { id } = call;
    const startedAt = performance.now();
    sampleHeap(startedAt);
    let outcome: string | Thrown;
    let stage: 'parse' | 'validate' | 'execute' = 'parse';
    try {
      if (skill.parseInput) input = await skill.parseInput(input);
      stage = 'validate';
      if (skill.validateInput && (await skill.validateInput(input, context)) === false) {
        throw new Error('validateInput refused the input.');
      }
      stage = 'execute';
      const output: unknown = await skill.execute(input, context);
      outcome = encodeOutput(skill.parseOutput ? await skill.parseOutput(output) : output, params.outputBytes);
      if (call.files && typeof outcome === 'string') await call.files.finish(outcome);
    } catch (error) {
      outcome = describeThrown(error, this.#wording, call.reads?.undeclared ?? this.#initReads?.undeclared);
      if (error instanceof Refusal) outcome = { kind: `invalid-${error.side}`, message: '', issues: error.issues };
      else if (stage === 'parse') outcome.noEffect = true;
      else if (stage === 'validate' && outcome.kind === 'error' && !outcome.dependency) outcome.kind = 'invalid-input';
    }
    this.#running.delete(id);
    call.ended = true;
    call.files?.close();
    const now = performance.now();
    sampleHeap(now);
    if (typeof outcome === 'string') {
      const ms = Math.floor((now - startedAt) * 100) / 100;
      this.#link.reply(id, `{"ms":${ms},"output":${outcome}}`, this.#running.size > 0);
    } else {
      if (outcome.kind === 'out-of-memory') this.#next.halt();
      this.#link.fail(id, outcome);
    }
    this.#next.advance();
  }

  #abort({ call, timedOut }: HostNotifications['abort']): void {
    const running = this.#running.get(call);
    // A call that is stopped may take its process with it, so those behind it go elsewhere.
    this.#next.decline(running ? undefined : call);
    running?.abort(timedOut);
    this.#link.notify('aborted', { call });
  }
}
