import type { Runner } from '../core/attempt.js';
import type { GrantedSecrets } from '../core/call.js';
import type { Problem } from '../core/problem.js';
import type { Skill } from '../core/skill.js';
import type { Kind, KindRunner, RunnerContext } from './kind.js';
import { KINDS } from './kinds.js';

export interface Runners {
  runnerOf: (skill: Skill) => Runner;
  /** The runner of a kind, loaded if need be. */
  load(kind: string): Promise<KindRunner>;
  /** For a kind with the trait `ownProcesses`. */
  tryLoad(skill: Skill, secrets: GrantedSecrets | undefined): Promise<void>;
  problemsOf(skill: Skill, secrets: GrantedSecrets | undefined): Promise<Problem[]>;
  retain(skills: ReadonlySet<Skill>): void;
  close(): Promise<void>;
}

interface LazyRunner extends Runner {
  readonly loaded: KindRunner | undefined;
  load(): Promise<KindRunner>;
  close(): Promise<void>;
}

/** Loads each kind's runner when a skill of that kind is first called. */
export function createRunners(context: RunnerContext): Runners {
  const runners = new Map(KINDS.map((kind) => [kind.name, lazyRunner(kind, context)]));
  const load = (kind: string): Promise<KindRunner> => (runners.get(kind) as LazyRunner).load();
  return {
    runnerOf: ({ kind }) => runners.get(kind) as Runner,
    load,
    tryLoad: async (skill, secrets) => (await load(skill.kind)).tryLoad?.(skill, secrets),
    problemsOf: async (skill, secrets) => (await load(skill.kind)).problemsOf?.(skill, secrets) ?? [],
    retain(skills) {
      for (const { loaded } of runners.values()) loaded?.retain?.(skills);
    },
    async close() {
      for (const runner of runners.values()) await runner.close();
    },
  };
}

function lazyRunner(kind: Kind, context: RunnerContext): LazyRunner {
  let loading: Promise<KindRunner> | undefined;
  let loaded: KindRunner | undefined;
  const load = (): Promise<KindRunner> => (loading ??= kind.loadRunner(context).then((runner) => (loaded = runner)));
  return {
    get loaded() {
      return loaded;
    },
    load,
    run: (skill, call) => (loaded ? loaded.run(skill, call) : load().then((runner) => runner.run(skill, call))),
    async close() {
      await (await loading?.catch(() => undefined))?.close?.();
    },
  };
}
