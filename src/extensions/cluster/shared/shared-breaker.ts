import { hash } from 'node:crypto';
import type { Call } from '../../../core/call.js';
import { cancelled, SkillError } from '../../../core/errors.js';
import type { Skill, Snapshot } from '../../../core/skill.js';
import type { Breaker } from '../../../pipeline/breaker/breaker.js';
import { Circuits } from '../../../pipeline/breaker/circuits.js';
import type { ClusterState } from './cluster-state.js';
import { SharedCircuit } from './shared-circuit.js';

/** Names its circuits after the skill's source, so that nodes count together however each has built it. */
export class SharedBreaker implements Breaker {
  circuits: Circuits;
  readonly #skill: Skill;
  readonly #shared: ClusterState;
  #digest: string | undefined;

  constructor(skill: Skill, shared: ClusterState) {
    this.#skill = skill;
    this.#shared = shared;
    // A node that leaves the skill to workers never builds it, and only looks at these.
    this.circuits = this.#create();
  }

  async circuitsFor(call: Call): Promise<Circuits> {
    const { code, manifest, config, allowedHosts } = this.#skill;
    const { sourceDigest } = code.ready ?? (await built(this.#skill, call));
    if (sourceDigest !== this.#digest) {
      this.#digest = sourceDigest;
      this.circuits = this.#create(shortDigest(JSON.stringify([sourceDigest, manifest, config, allowedHosts])));
    }
    return this.circuits;
  }

  /** A skill that only rethrows an error of `context.cache` is not at fault. */
  excuse(error: SkillError, call: Call): SkillError {
    const outage = this.#shared.cache.outages?.get(call);
    if (!outage || error.code !== 'SKILL_EXECUTION_FAILED' || !error.message.includes(outage.message)) return error;
    return new SkillError(outage.code, error.message, { noEffect: error.noEffect, cause: error });
  }

  #create(state?: string): Circuits {
    const { id, version, manifest } = this.#skill;
    return new Circuits(manifest.circuit_breaker, (owner) => {
      const shownAs = `${id}@${version}${owner === undefined ? '' : `/${shortDigest(owner)}`}`;
      return new SharedCircuit(
        manifest.circuit_breaker,
        this.#shared,
        state ? `${shownAs}:${state}` : shownAs,
        shownAs,
      );
    });
  }
}

function shortDigest(text: string): string {
  return hash('sha256', text).slice(0, 24);
}

function built({ code }: Skill, { cancellation }: Call): Promise<Snapshot> {
  return new Promise((resolve, reject) => {
    if (cancellation.reason) throw cancelled();
    cancellation.on(() => reject(cancelled()));
    code.prepare().then(resolve, reject);
  });
}
