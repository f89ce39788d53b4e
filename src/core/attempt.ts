import type { Call, GrantedSecrets } from './call.js';
import { asSkillError, type SkillError } from './errors.js';
import type { Json } from './json.js';
import type { Release } from './large-values/byte-budget.js';
import type { Skill } from './skill.js';

/** How an attempt ended, and whether it may have changed something outside. */
export type Outcome =
  { ok: true; output: Json; effectPossible: boolean } | { ok: false; error: SkillError; effectPossible: boolean };

/** Runs one attempt, and holds no policy. It calls `beginAttempt` just before the skill gets its input. */
export interface Runner {
  run(skill: Skill, call: Call): Promise<Outcome>;
}

/** One try at running a skill. A retry and a fallback each get a new one. */
export class Attempt {
  secrets: GrantedSecrets | undefined;
  /** What it has emitted, which is published if the call succeeds. */
  events: { name: string; data: string }[] | undefined;
  /** A call that it invoked has failed, and has had its own retries. */
  dependencyFailed = false;
  /** When it stops waiting for its turn, on the clock of `performance.now()`. */
  waitUntil = 0;
  /** Gives back the room in memory that its large output holds, once that is refused or the call has ended. */
  outputRoom: Release | undefined;
  /** Its output is handled in turns. */
  largeOutput = false;
  /** It must have a process to itself. */
  alone: boolean;
  #began = false;
  #effectPossible = false;

  constructor(alone = false) {
    this.alone = alone;
  }

  /** The skill has been given its input. */
  get began(): boolean {
    return this.#began;
  }

  /**
   * Copied from the outcome. An attempt that may have taken effect is never retried, so this holds for the whole call.
   */
  get effectPossible(): boolean {
    return this.#effectPossible;
  }

  /** For a runner that has awaited `call.beforeBegin` itself. Others use `beginAttempt`. */
  begin(): void {
    this.#began = true;
  }

  /** Puts it back in line for another process. Only for one that provably never ran, or that has no side effects. */
  restart(queueTimeoutMs: number): void {
    this.#began = false;
    this.events = undefined;
    this.waitUntil = performance.now() + queueTimeoutMs;
  }

  /** Records the outcome. Gives its output, or throws its error. */
  end(outcome: Outcome): Json {
    this.#effectPossible = outcome.effectPossible;
    if (outcome.ok) return outcome.output;
    throw outcome.error;
  }
}

/** Makes the last checks and journal writes. If it rejects, the skill must not run. */
export async function beginAttempt(call: Call): Promise<void> {
  if (call.beforeBegin) await call.beforeBegin();
  call.attempt.begin();
}

/** Turns a runner's work into an outcome, for the kinds that do not track their own effects. */
export function outcomeOf(skill: Skill, { attempt }: Call, work: Promise<Json>): Promise<Outcome> {
  return work.then(
    (output) => ({ ok: true, output, effectPossible: skill.manifest.side_effect }),
    (thrown: unknown) => failedOutcome(skill, attempt, thrown),
  );
}

/** A skill with side effects may have had one as soon as it began, unless its error rules that out. */
export function failedOutcome({ manifest }: Skill, { began }: Attempt, thrown: unknown): Outcome {
  const error = asSkillError(thrown);
  return { ok: false, error, effectPossible: manifest.side_effect && began && !error.noEffect };
}
