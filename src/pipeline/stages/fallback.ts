import type { SkillResolver } from '../../catalog/skill-resolver.js';
import type { Settings } from '../../config/settings.js';
import { Attempt } from '../../core/attempt.js';
import type { Call } from '../../core/call.js';
import { asSkillError, SkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { Skill } from '../../core/skill.js';
import { parseRef } from '../../core/skill-ref.js';
import { compileOutput } from '../../schema/output.js';
import { isRunFailure } from '../run-failure.js';
import { type Handler, Repeat, type Stage } from '../stage.js';
import { mayHaveTakenEffect } from './judge-effects.js';

export interface FallbackOptions {
  resolver: SkillResolver;
  settings: () => Settings;
  /** The other skill's path, without a fallback of its own. */
  pathOf: (skill: Skill) => Handler;
}

/** Lets another skill answer when this one has failed with no effect. */
export function fallback(skill: Skill, { resolver, settings, pathOf }: FallbackOptions): Stage {
  const { fallback_skill_id: name, output_schema } = skill.manifest;
  if (name === undefined) return (next) => next;
  const ref = parseRef(name);
  const checkOutput = compileOutput(output_schema);

  async function standIn(call: Call, other: Skill, cause: SkillError): Promise<Json> {
    const output = await pathOf(other)(call);
    try {
      checkOutput(output, settings().limits);
    } catch (thrown) {
      throw call.attempt.effectPossible ? mayHaveTakenEffect(asSkillError(thrown)) : thrown;
    }
    const also = call.degraded && { also: call.degraded };
    call.degraded = { reason: 'fallback', skill: other.id, version: other.version, cause: cause.code, ...also };
    call.fallbackCause = cause.toJSON();
    return output;
  }

  return (next) => async (call) => {
    try {
      return await next(call);
    } catch (error) {
      if (!(error instanceof SkillError) || !mayFallBack(error, call)) throw error;
      const other = resolver.find(call.caller, name);
      // An approval is for one skill, so a fallback cannot have one.
      if (!other || other.id === skill.id || other.manifest.approval_required || call.approved) throw error;
      const { attempts, input, inputJson } = call;
      call.attempt = new Attempt();
      call.attempts = 0;
      // A fallback with a schema of its own has its own defaults, and might refuse this skill's.
      if (other.manifest.input_schema.properties) call.input = call.sent;
      try {
        return await standIn(call, resolver.resolve(call.caller, ref, call.sessionId), error);
      } catch (second) {
        throw second instanceof Repeat || call.attempt.effectPossible
          ? second
          : bothFailed(error, other, asSkillError(second));
      } finally {
        Object.assign(call, { attempts: attempts + call.attempts, input, inputJson });
      }
    }
  };
}

function mayFallBack({ code, details }: SkillError, call: Call): boolean {
  if (call.attempt.effectPossible || details.waiting || call.cancellation.reason || call.lineage?.standsIn)
    return false;
  // An async call has time to wait for its own skill.
  if (code === 'OVERLOADED') return call.mode !== 'job';
  return isRunFailure(code) || code === 'SKILL_UNAVAILABLE' || code === 'CIRCUIT_OPEN';
}

function bothFailed(first: SkillError, other: Skill, second: SkillError): SkillError {
  if (second.code === 'CANCELLED') return second;
  return new SkillError(first.code, `${first.message} Its fallback "${other.id}" failed too: ${second.message}`, {
    retryable: first.retryable,
    details: { ...first.details, fallback: { skill: other.id, code: second.code } },
    cause: first,
  });
}
