import type { SkillResolver } from '../../../catalog/skill-resolver.js';
import { SkillError } from '../../../core/errors.js';
import type { JsonObject } from '../../../core/json.js';
import type { Skill } from '../../../core/skill.js';
import type { Workflow } from '../workflow.js';

/** A skill that a run calls. */
export interface Target {
  /** In a journalled run, one exact version. */
  ref: string;
  effect: boolean;
  /** Its calls carry an idempotency key. */
  keyed: boolean;
}

/** Everything that stays fixed for a run, whatever is edited or promoted after it began. Plain JSON. */
export interface Plan {
  version: string;
  workflow: Workflow;
  outputSchema: JsonObject | undefined;
  timeoutMs: number;
  /** By the name that the workflow uses. */
  targets: Record<string, Target>;
  /** Steps without side effects keep their places among those with them. Runs stored by 0.1.0 lack it. */
  readsInOrder?: true;
}

export interface PlanOptions {
  resolver: SkillResolver;
  resolve: (ref: string) => Skill;
  resumable: boolean;
}

export function makePlan({ id, version, manifest }: Skill, { resolver, resolve, resumable }: PlanOptions): Plan {
  const workflow = manifest.workflow as Workflow;
  const targets = new Map<string, Target>();
  const add = (ref: string, indispensable: boolean): void => {
    try {
      const skill = resolve(ref);
      const effect = resolver.hasEffects(skill);
      targets.set(ref, {
        ref: manifest.side_effect ? `${skill.id}@${skill.version}` : ref,
        effect,
        keyed: (effect && manifest.side_effect) || (resumable && skill.manifest.approval_required),
      });
    } catch (error) {
      if (!(error instanceof SkillError)) throw error;
      // Better to refuse now than to find, halfway, that a step cannot be done or undone.
      if (indispensable)
        throw new SkillError('SKILL_UNAVAILABLE', `"${id}" needs ${ref}, so nothing ran. ${error.message}`);
      targets.set(ref, { ref, effect: manifest.side_effect, keyed: manifest.side_effect });
    }
  };
  for (const { skill, compensate, optional, if: condition } of workflow.steps) {
    add(skill, !optional && condition === undefined);
    if (compensate) add(compensate.skill, true);
  }
  const { output_schema: outputSchema, timeout_ms: timeoutMs } = manifest;
  return { version, workflow, outputSchema, timeoutMs, targets: Object.fromEntries(targets), readsInOrder: true };
}
