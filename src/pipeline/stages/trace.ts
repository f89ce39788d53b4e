import type { Skill } from '../../core/skill.js';
import type { Tracing } from '../../telemetry/tracing/tracing.js';
import type { Stage } from '../stage.js';

/** Marks where the checks on the caller end and those on the input begin. */
export function traceValidation(tracing: Tracing | undefined): Stage {
  if (!tracing) return (next) => next;
  return (next) => (call) => {
    tracing.of(call)?.beginValidation();
    return next(call);
  };
}

export function traceAttempt(skill: Skill, tracing: Tracing | undefined): Stage {
  if (!tracing) return (next) => next;
  return (next) => (call) => tracing.of(call)?.attempt(skill, next) ?? next(call);
}
