import type { Audit } from '../../auth/audit.js';
import type { SkillResolver } from '../../catalog/skill-resolver.js';
import type { Call } from '../../core/call.js';
import { SkillError } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import { parseRef } from '../../core/skill-ref.js';
import type { Stage } from '../stage.js';

const WARM_EVERY_MS = 1000;

/** Refuses, before anything runs, a caller who may not call all that the skill may invoke. Warms those skills too. */
export function prepareDependencies(
  skill: Skill,
  { resolver, audit, warm }: { resolver: SkillResolver; audit: Audit } & { warm: (skill: Skill) => void },
): Stage {
  if (skill.manifest.dependencies.length === 0) return (next) => next;
  let warmedAt = 0;
  return (next) => (call) => {
    const reached = new Set([skill]);
    for (const { manifest } of reached) for (const ref of manifest.dependencies) reached.add(find(ref, call));
    if (call.mode !== 'queued' && call.startedAt - warmedAt > WARM_EVERY_MS) {
      warmedAt = call.startedAt;
      for (const dependency of [...reached].slice(1)) warm(dependency);
    }
    return next(call);
  };

  function find(ref: string, { caller }: Call): Skill {
    const dependency = resolver.find(caller, ref);
    if (dependency) return dependency;
    if (resolver.list(caller).some(({ id }) => id === parseRef(ref).id)) {
      throw new SkillError('SKILL_UNAVAILABLE', `"${skill.id}" needs ${ref}, which does not load. Nothing ran.`);
    }
    audit.note({ actor: caller, action: 'call.refused', subject: skill.id, detail: { dependency: ref } });
    // The caller may not learn the name of a skill that it cannot see.
    throw new SkillError(
      'FORBIDDEN',
      `"${skill.id}" invokes a skill that you may not call. Nothing ran. Ask an admin for a role that allows it.`,
    );
  }
}
