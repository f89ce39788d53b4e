import { setTimeout as delay } from 'node:timers/promises';
import type { Files } from '../../access/files/files.js';
import { GROWTH_TICK_MS } from '../../sandbox/pool/growth.js';
import { Pool } from '../../sandbox/pool/pool.js';
import { type Claimant, ProcessBudget } from '../../sandbox/pool/process-budget.js';
import { unlessCancelled } from '../../sandbox/pool/unless-cancelled.js';
import { cancelled } from '../../sandbox/process/failures.js';
import { type Assignment, SkillProcess } from '../../sandbox/process/skill-process.js';
import type { Sandbox } from '../../sandbox/sandbox.js';
import type { Call, GrantedSecrets, Runner } from '../../skill/call.js';
import { asSkillError, messageOf, SkillError } from '../../skill/errors.js';
import type { Json } from '../../skill/json.js';
import type { Log } from '../../skill/log.js';
import type { HostServices } from '../../skill/services.js';
import type { Settings } from '../../skill/settings.js';
import type { Skill, Snapshot } from '../../skill/skill.js';
import type { Cache } from '../../store/cache.js';
import { createCacheService } from './cache-service.js';

/** How often one call may be moved from a process that never began it. */
const MAX_MOVES = 5;
const REOPEN_AFTER_MS = 5000;

export interface CodeRunnerOptions {
  /** Called when the first process is needed. Whoever opens the sandbox closes it, after the runner. */
  openSandbox: () => Promise<Sandbox>;
  settings: () => Settings;
  cache: Cache;
  /** These two are ready by the first call. */
  services: () => HostServices;
  files: () => Files;
  log: Log;
  keepSpares: boolean;
}

export interface CodeRunner extends Runner {
  /** Builds the skill and loads it in a sandbox, leaving no process. Rejects with `SKILL_UNAVAILABLE`. */
  tryLoad(skill: Skill, secrets?: GrantedSecrets): Promise<void>;
  /** Starts a process for a skill that is about to be called, if it has none and there is room. */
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
  readonly #pools = new Map<Skill, Pool>();
  readonly #retiring = new Set<Pool>();
  readonly #moves = new WeakMap<Call, number>();
  #budget: Promise<ProcessBudget> | undefined;
  #closed: Promise<void> | undefined;

  constructor(options: CodeRunnerOptions) {
    this.#options = options;
    // A sandbox that does not open is reported by the first call that needs it.
    if (options.keepSpares) this.#openBudget().catch(() => {});
  }

  run(skill: Skill, call: Call): Promise<Json> {
    if (call.cancellation.reason || this.#closed) return Promise.reject(cancelled());
    const pool = this.#pools.get(skill);
    return pool && pool.snapshot === skill.code.ready ? pool.run(call) : this.#prepareAndRun(skill, call);
  }

  async tryLoad(skill: Skill): Promise<void> {
    const [snapshot, budget] = await this.#prepare(skill);
    const unpin = snapshot.pin();
    const claimant: Claimant = { members: [], wake() {} };
    try {
      let guest;
      while (!this.#closed && !(guest = budget.take(claimant, skill.manifest.limits.memory_mb)))
        await delay(GROWTH_TICK_MS);
      if (!guest) throw cancelled();
      const process = new SkillProcess(guest, this.#assign(skill, snapshot), {
        onLeave() {},
        rerun: (_, failure) => Promise.reject(failure),
      });
      await process.load();
      await process.destroy();
    } catch (error) {
      throw asSkillError(error);
    } finally {
      budget.withdraw(claimant);
      unpin();
    }
  }

  warm(): void {}

  prestart(): void {
    if (this.#closed) return;
    this.#openBudget().then(
      (budget) => this.#closed ?? budget.addSpare(),
      () => {},
    );
  }

  retain(skills: ReadonlySet<Skill>): void {
    for (const [skill, pool] of this.#pools) {
      const replaced = skill.code.ready !== undefined && skill.code.ready !== pool.snapshot;
      if (!skills.has(skill) || replaced) this.#retire(skill);
    }
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  async #close(): Promise<void> {
    for (const pool of [...this.#pools.values(), ...this.#retiring]) pool.close();
    this.#pools.clear();
    const budget = await this.#budget?.catch(() => undefined);
    await budget?.close();
  }

  async #prepareAndRun(skill: Skill, call: Call): Promise<Json> {
    const since = performance.now();
    const [prepared, budget] = await unlessCancelled(this.#prepare(skill), call.cancellation);
    if (call.cancellation.reason || this.#closed) throw cancelled();
    // Installing a skill's dependencies is not waiting for a turn.
    call.waitUntil += performance.now() - since;
    const snapshot = skill.code.ready ?? prepared;
    let pool = this.#pools.get(skill);
    if (pool?.snapshot !== snapshot) {
      this.#retire(skill);
      pool = new Pool({
        ...this.#assign(skill, snapshot),
        budget,
        rerun: (moved, failure) => this.#rerun(skill, moved, failure),
        onEmpty: (empty) => this.#retiring.delete(empty),
      });
      this.#pools.set(skill, pool);
    }
    return pool.run(call);
  }

  async #prepare(skill: Skill): Promise<[Snapshot, ProcessBudget]> {
    try {
      if (this.#closed) throw cancelled();
      return await Promise.all([skill.code.ready ?? skill.code.prepare(), this.#openBudget()]);
    } catch (error) {
      if (error instanceof SkillError) throw error;
      throw new SkillError('SKILL_UNAVAILABLE', `"${skill.id}" could not start: ${messageOf(error)}`, { cause: error });
    }
  }

  #rerun(skill: Skill, call: Call, failure: SkillError): Promise<Json> {
    const moves = (this.#moves.get(call) ?? 0) + 1;
    this.#moves.set(call, moves);
    return moves > MAX_MOVES ? Promise.reject(failure) : this.run(skill, call);
  }

  #assign(skill: Skill, snapshot: Snapshot): Assignment {
    const { settings, log, cache } = this.#options;
    return { skill, snapshot, settings, log, serve: createCacheService(cache, skill, snapshot) };
  }

  #retire(skill: Skill): void {
    const pool = this.#pools.get(skill);
    if (!pool) return;
    this.#pools.delete(skill);
    this.#retiring.add(pool);
    pool.retire();
  }

  #openBudget(): Promise<ProcessBudget> {
    const { openSandbox, settings, keepSpares } = this.#options;
    return (this.#budget ??= openSandbox().then(
      (sandbox) => new ProcessBudget(sandbox, settings, keepSpares),
      (error: unknown) => {
        // The cause may pass, but a try for every call would be a storm of probes.
        setTimeout(() => (this.#budget = undefined), REOPEN_AFTER_MS).unref();
        throw error;
      },
    ));
  }
}
