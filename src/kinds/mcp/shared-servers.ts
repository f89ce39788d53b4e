import type { Call } from '../../core/call.js';
import type { Skill } from '../../core/skill.js';

/**
 * Lets the tools of an MCP server share a pool. Of those that would get the very same process, with the same rights,
 * the first to be called leads: the pool is its pool, and the others' calls run there.
 */
export class SharedServers {
  readonly #leaders = new Map<string, Skill>();
  readonly #profiles = new WeakMap<Skill, string>();
  readonly #called = new WeakMap<Call, Skill>();
  #current: ReadonlySet<Skill> | undefined;

  leaderOf(skill: Skill): Skill {
    if (!skill.manifest.mcp) return skill;
    const profile = this.#profiles.get(skill) ?? profileOf(skill);
    this.#profiles.set(skill, profile);
    const leader = this.#leaders.get(profile);
    // One that was edited away may by now build another package.
    if (!leader && (this.#current?.has(skill) ?? true)) this.#leaders.set(profile, skill);
    return leader ?? skill;
  }

  note(call: Call, tool: Skill): void {
    this.#called.set(call, tool);
  }

  /** The skill that a call in the pool of `leader` was made to. */
  skillOf(call: Call, leader: Skill): Skill {
    return leader.manifest.mcp ? (this.#called.get(call) ?? leader) : leader;
  }

  retain(skills: ReadonlySet<Skill>): void {
    this.#current = skills;
    for (const [profile, leader] of this.#leaders) if (!skills.has(leader)) this.#leaders.delete(profile);
  }
}

/** All that a process or its pool takes from a skill. The values of secrets divide a pool further. */
function profileOf({ manifest, allowedHosts }: Skill): string {
  const { mcp, required_secrets, network_policy, filesystem, timeout_ms, side_effect, limits } = manifest;
  return JSON.stringify([
    [mcp?.server, allowedHosts.toSorted(), required_secrets.toSorted(), filesystem, side_effect],
    manifest.isolation === 'shared',
    [timeout_ms, network_policy.timeout_ms, limits.memory_mb, limits.calls_per_process, limits.queue_timeout_ms],
  ]);
}
