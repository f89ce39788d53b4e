import type { Settings } from '../../config/settings.js';
import { type Outcome, outcomeOf, type Runner } from '../../core/attempt.js';
import type { Call, GrantedSecrets } from '../../core/call.js';
import type { Caller } from '../../core/caller.js';
import { cancelled, messageOf, SkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { Log } from '../../core/log.js';
import type { Skill, Snapshot } from '../../core/skill.js';
import type { MockNetwork } from '../../egress/mock-network.js';
import type { Files } from '../../files/files.js';
import type { HostServices } from '../../pipeline/runner-services.js';
import type { FolderSet } from '../../sandbox/folders/folder-set.js';
import type { SkillFolders } from '../../sandbox/folders/skill-folders.js';
import { Pool, type PoolOptions } from '../../sandbox/pool/pool.js';
import { ProcessBudget } from '../../sandbox/pool/process-budget.js';
import { unlessCancelled } from '../../sandbox/pool/unless-cancelled.js';
import type { Assignment, SkillProcess } from '../../sandbox/process/skill-process.js';
import type { Sandbox } from '../../sandbox/sandbox.js';
import type { Cache } from '../../store/cache.js';
import { createAttemptServices } from './attempt-services.js';
import { createCacheService } from './cache-service.js';
import { inOwnProcess } from './own-process.js';
import { PoolTable } from './pool-table.js';

/** How often one call may be moved from a process that never began it. */
const MAX_MOVES = 5;
const REOPEN_AFTER_MS = 5000;

export interface CodeRunnerOptions {
  /** Called when the first process is needed. Whoever opens the sandbox closes it, after the runner. */
  openSandbox: () => Promise<Sandbox>;
  settings: () => Settings;
  cache: Cache;
  /** These three are ready by the first call. */
  services: () => HostServices;
  files: () => Files;
  folders: () => SkillFolders;
  log: Log;
  mockNetwork?: MockNetwork | undefined;
  keepSpares: boolean;
}

export interface CodeRunner extends Runner {
  /** Builds the skill and loads it in a sandbox, leaving no process. Rejects with `SKILL_UNAVAILABLE`. */
  tryLoad(skill: Skill, secrets?: GrantedSecrets): Promise<void>;
  /** Imports a snapshot in a process with no network, secrets, cache or folders. Gives the guest's unchecked `Exported`. */
  readSchemas(skill: Skill, snapshot: Snapshot): Promise<unknown>;
  /** Starts a process for a skill that is about to be called, if it has none and there is room. Its first caller gets it. */
  warm(skill: Skill, secrets?: GrantedSecrets): void;
  /** Starts one process now, before the skill is known. */
  prestart(): void;
  /** The pools of all other skills finish their calls, waiting ones too, and end. */
  retain(skills: ReadonlySet<Skill>): void;
  /** Cancels what still runs, runs `onDestroy`, and leaves no process. */
  close(): Promise<void>;
}

export function createCodeRunner(options: CodeRunnerOptions): CodeRunner {
  return new PooledRunner(options);
}

class PooledRunner implements CodeRunner {
  readonly #options: CodeRunnerOptions;
  readonly #pools = new PoolTable();
  readonly #moves = new WeakMap<Call, number>();
  readonly #reading = new Set<SkillProcess>();
  #budget: Promise<ProcessBudget> | undefined;
  #closed: Promise<void> | undefined;
  readonly #isClosed = (): boolean => this.#closed !== undefined;

  constructor(options: CodeRunnerOptions) {
    this.#options = options;
    // A sandbox that does not open is reported by the first call that needs it.
    if (options.keepSpares) this.#openBudget().catch(() => {});
  }

  run(skill: Skill, call: Call): Promise<Outcome> {
    return outcomeOf(skill, call, this.#run(skill, call));
  }

  #run(skill: Skill, call: Call): Promise<Json> {
    if (call.cancellation.reason || this.#closed) return Promise.reject(cancelled());
    const pool = this.#pools.find({ skill, secrets: call.attempt.secrets, caller: call.caller });
    return pool?.serves(skill.code.ready) ? pool.run(call) : this.#prepareAndRun(skill, call);
  }

  tryLoad(skill: Skill, secrets?: GrantedSecrets): Promise<void> {
    if (!usesFolders(skill)) return this.#tryLoad(skill, secrets);
    return this.#options.folders().whileTrying(skill, (folders) => this.#tryLoad(skill, secrets, folders));
  }

  async #tryLoad(skill: Skill, secrets?: GrantedSecrets, folders?: FolderSet): Promise<void> {
    const [snapshot, budget] = await this.#prepare(skill);
    await inOwnProcess(this.#assign(skill, snapshot, secrets, folders), budget, this.#isClosed, async (process) => {
      await process.load();
      await process.destroy();
    });
  }

  async readSchemas(skill: Skill, snapshot: Snapshot): Promise<unknown> {
    const offline = { ...skill, allowedHosts: [], config: {} };
    const [, budget] = await this.#prepare(offline);
    const serveCache = (): Promise<never> => Promise.reject(new Error('There is no cache while schemas are read.'));
    const assignment = { ...this.#assign(offline, snapshot, undefined), serveCache };
    return inOwnProcess(assignment, budget, this.#isClosed, (process) => {
      this.#reading.add(process);
      return process.readSchemas().finally(() => this.#reading.delete(process));
    });
  }

  warm(skill: Skill, secrets?: GrantedSecrets): void {
    // A process gets its folders as it starts, and whose data it needs is not known yet.
    if (usesFolders(skill)) return;
    // No call would use a process that lacks a user's secret.
    if (skill.manifest.required_secrets.some((name) => secrets?.values[name] === undefined)) return;
    this.#prepare(skill).then(
      ([prepared, budget]) => {
        if (!this.#closed && !this.#pools.hasAny(skill)) this.#poolOf(skill, prepared, budget, secrets).warm();
      },
      () => {},
    );
  }

  prestart(): void {
    if (this.#closed) return;
    this.#openBudget().then(
      (budget) => this.#closed ?? budget.addSpare(),
      () => {},
    );
  }

  retain(skills: ReadonlySet<Skill>): void {
    this.#budget?.then(
      (budget) => budget.expect(skills),
      () => {},
    );
    this.#pools.retain(skills);
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  async #close(): Promise<void> {
    this.#pools.close();
    for (const { guest } of this.#reading) guest.kill();
    const budget = await this.#budget?.catch(() => undefined);
    await budget?.close();
  }

  async #prepareAndRun(skill: Skill, call: Call): Promise<Json> {
    const since = performance.now();
    const [prepared, budget] = await unlessCancelled(this.#prepare(skill), call.cancellation);
    const folders = usesFolders(skill) ? await this.#options.folders().open(skill, call.caller) : undefined;
    if (call.cancellation.reason || this.#closed) throw cancelled();
    // Time spent installing dependencies does not count as time in the queue.
    call.attempt.waitUntil += performance.now() - since;
    return this.#poolOf(skill, prepared, budget, call.attempt.secrets, call.caller, folders).run(call);
  }

  #poolOf(
    skill: Skill,
    prepared: Snapshot,
    budget: ProcessBudget,
    secrets?: GrantedSecrets,
    caller?: Caller,
    folders?: FolderSet,
  ): Pool {
    const { ready } = skill.code;
    // An edit since then may need an interpreter that is not yet proven.
    const snapshot = ready && ready.python === prepared.python ? ready : prepared;
    const rerun: PoolOptions['rerun'] = (moved, failure) => this.#rerun(skill, moved, failure);
    return this.#pools.obtain(
      { skill, secrets, caller },
      snapshot,
      (onEmpty) => new Pool({ ...this.#assign(skill, snapshot, secrets, folders), budget, rerun, onEmpty }),
    );
  }

  async #prepare(skill: Skill): Promise<[Snapshot, ProcessBudget]> {
    try {
      if (this.#closed) throw cancelled();
      const [prepared, budget] = await Promise.all([skill.code.ready ?? skill.code.prepare(), this.#openBudget()]);
      const snapshot = skill.code.ready ?? prepared;
      if (snapshot.python) await budget.provePython(snapshot.python);
      if (skill.manifest.programs) await budget.requirePrograms(skill.manifest.programs);
      return [snapshot, budget];
    } catch (error) {
      if (error instanceof SkillError) throw error;
      throw new SkillError('SKILL_UNAVAILABLE', `"${skill.id}" could not start: ${messageOf(error)}`, { cause: error });
    }
  }

  #rerun(skill: Skill, call: Call, failure: SkillError | undefined): Promise<Json> {
    if (!failure) return this.#run(skill, call);
    const moves = (this.#moves.get(call) ?? 0) + 1;
    this.#moves.set(call, moves);
    return moves > MAX_MOVES ? Promise.reject(failure) : this.#run(skill, call);
  }

  #assign(skill: Skill, snapshot: Snapshot, secrets: GrantedSecrets | undefined, folders?: FolderSet): Assignment {
    const { settings, log, cache, services, files, mockNetwork } = this.#options;
    return {
      skill,
      snapshot,
      secrets,
      folders,
      settings,
      log,
      mockNetwork,
      serveCache: createCacheService(cache, { skill, snapshot, secrets }),
      attend: (call) => createAttemptServices(services(), files(), skill, call),
    };
  }

  #openBudget(): Promise<ProcessBudget> {
    const { openSandbox, settings, keepSpares, log } = this.#options;
    return (this.#budget ??= openSandbox().then(
      (sandbox) => new ProcessBudget(sandbox, settings, keepSpares, log),
      (error: unknown) => {
        // The failure may be temporary, but probing again on every call would start far too many processes.
        setTimeout(() => (this.#budget = undefined), REOPEN_AFTER_MS).unref();
        throw error;
      },
    ));
  }
}

function usesFolders({ folders, manifest }: Skill): boolean {
  return folders !== undefined || manifest.filesystem.data === true;
}
