import type { Call } from '../../core/call.js';
import type { SkillError } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import { Circuit } from './circuit.js';
import { Circuits } from './circuits.js';

/** Keeps the circuits of one skill version, and gives it new ones when it is edited. */
export interface Breaker {
  /** The latest, for looking at. */
  readonly circuits: Circuits;
  circuitsFor(call: Call): Promise<Circuits> | Circuits;
  /** Gives another error in place of one that was not the skill's fault. */
  excuse(error: SkillError, call: Call): SkillError;
}

export class LocalBreaker implements Breaker {
  circuits: Circuits;
  readonly #skill: Skill;
  #digest: string | undefined;

  constructor(skill: Skill) {
    this.#skill = skill;
    this.circuits = this.#create();
  }

  circuitsFor(): Circuits {
    const digest = this.#skill.code.ready?.digest ?? this.#digest;
    // The first build of the code does not count as an edit.
    if (this.#digest !== undefined && digest !== this.#digest) this.circuits = this.#create();
    this.#digest = digest;
    return this.circuits;
  }

  excuse(error: SkillError): SkillError {
    return error;
  }

  #create(): Circuits {
    const policy = this.#skill.manifest.circuit_breaker;
    return new Circuits(policy, () => new Circuit(policy));
  }
}
