import { isSkillFault } from '../../skill/blame.js';
import { asSkillError, SkillError } from '../../skill/errors.js';
import type { Log } from '../../skill/log.js';
import type { Skill, Snapshot } from '../../skill/skill.js';
import type { SharedState } from '../../store/shared-state.js';
import { Circuit } from '../circuit.js';
import type { Stage } from '../stage.js';

/** Stops sending attempts to a skill version that mostly fails. Callers' mistakes count for nothing. `circuits` learns of each that opens. */
export function breaker(skill: Skill, circuits: WeakMap<Skill, Circuit>, log: Log, _shared?: SharedState): Stage {
  const { id, version, manifest } = skill;
  let circuit = new Circuit(manifest.circuit_breaker);
  let failingCode: Snapshot | undefined;
  return (next) => async (call) => {
    // An edit to the code deserves a fresh start.
    if (circuit.isOpen && skill.code.ready?.digest !== failingCode?.digest)
      circuit = new Circuit(manifest.circuit_breaker);
    const judge = circuit;
    const pass = judge.enter(Date.now());
    if (pass === 'refused') throw circuitOpen(skill, judge.retryAfterMs(Date.now()));
    try {
      const output = await next(call);
      judge.leave(pass, 'success', Date.now());
      if (pass === 'probe')
        log({
          level: 'info',
          skill: id,
          trace_id: call.traceId,
          message: `The circuit of ${id}@${version} has closed again.`,
        });
      return output;
    } catch (thrown) {
      const error = asSkillError(thrown);
      const wasOpen = judge.isOpen;
      judge.leave(pass, isSkillFault(error.code) && !error.details.waiting ? 'failure' : 'neither', Date.now());
      if (judge.isOpen && !wasOpen) {
        failingCode = skill.code.ready;
        circuits.set(skill, judge);
        log({
          level: 'warn',
          event: 'circuit_opened',
          skill: id,
          trace_id: call.traceId,
          message: `The circuit of ${id}@${version} has opened, after ${error.code}.`,
        });
      }
      throw error;
    }
  };
}

function circuitOpen({ id }: Skill, retryAfterMs: number): SkillError {
  return new SkillError(
    'CIRCUIT_OPEN',
    `"${id}" has failed too often and is being given a rest. Nothing ran; try again in ${retryAfterMs} ms.`,
    { details: { retry_after_ms: retryAfterMs } },
  );
}
