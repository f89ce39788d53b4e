import type { Runner } from '../core/attempt.js';
import type { Skill } from '../core/skill.js';
import type { Kind, KindRunner, RunnerContext } from './kind.js';
import { KINDS } from './kinds.js';

export interface Runners {
  runnerOf: (skill: Skill) => Runner;
  close(): Promise<void>;
}

/** Loads each kind's runner when a skill of that kind is first called. */
export function createRunners(context: RunnerContext): Runners {
  const runners = new Map(KINDS.map((kind) => [kind.name, lazyRunner(kind, context)]));
  return {
    runnerOf: ({ kind }) => runners.get(kind) as Runner,
    async close() {
      for (const runner of runners.values()) await runner.close();
    },
  };
}

function lazyRunner(kind: Kind, context: RunnerContext): Runner & { close(): Promise<void> } {
  let loading: Promise<KindRunner> | undefined;
  let loaded: KindRunner | undefined;
  return {
    run(skill, call) {
      if (loaded) return loaded.run(skill, call);
      return (loading ??= kind.loadRunner(context)).then((runner) => (loaded = runner).run(skill, call));
    },
    async close() {
      (await loading?.catch(() => undefined))?.close?.();
    },
  };
}
