import type { Call } from '../../core/call.js';
import type { Skill } from '../../core/skill.js';
import { profileOf } from '../permissions.js';

/**
 * Lets skills with the trait `sharesProcesses` use one pool. Of those that would get the very same process, with the
 * same rights, the first to be called leads: the pool is its pool, and the others' calls run there.
 */
export class SharedPools {
  readonly #leaders = new Map<string, Skill>();
  readonly #profiles = new WeakMap<Skill, string>();
  readonly #called = new WeakMap<Call, Skill>();
  #current: ReadonlySet<Skill> | undefined;

  /** The skill in whose pool `skill` runs. */
  leaderOf(skill: Skill, call?: Call): Skill {
    if (!skill.traits.sharesProcesses) return skill;
    if (call) this.#called.set(call, skill);
    const profile = this.#profiles.get(skill) ?? profileOf(skill);
    this.#profiles.set(skill, profile);
    const leader = this.#leaders.get(profile);
    // A skill that has since been edited may now build another package.
    if (!leader && (this.#current?.has(skill) ?? true)) this.#leaders.set(profile, skill);
    return leader ?? skill;
  }

  /** The skill that a call in the pool of `leader` was made to. */
  skillOf(call: Call, leader: Skill): Skill {
    return leader.traits.sharesProcesses ? (this.#called.get(call) ?? leader) : leader;
  }

  retain(skills: ReadonlySet<Skill>): void {
    this.#current = skills;
    for (const [profile, leader] of this.#leaders) if (!skills.has(leader)) this.#leaders.delete(profile);
  }
}
