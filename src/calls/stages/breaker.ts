import { hash } from 'node:crypto';
import type { Call } from '../../skill/call.js';
import { asSkillError, cancelled, SkillError } from '../../skill/errors.js';
import type { Log } from '../../skill/log.js';
import type { Skill, Snapshot } from '../../skill/skill.js';
import type { SharedState } from '../../store/shared-state.js';
import { Circuit, type Outcome } from '../circuit.js';
import { SharedCircuit } from '../shared-circuit.js';
import type { Stage } from '../stage.js';
import { isRunFailure } from '../run-failure.js';

type Circuits = WeakMap<Skill, Circuit>;

/** Stops sending attempts to a skill version that mostly fails. Callers' mistakes count for nothing. `circuits` learns of each that opens. */
export function breaker(skill: Skill, circuits: Circuits, log: Log, shared?: SharedState): Stage {
  if (shared) return sharedBreaker(skill, circuits, log, shared);
  const { manifest } = skill;
  let circuit = new Circuit(manifest.circuit_breaker);
  let failingCode: Snapshot | undefined;
  return (next) => async (call) => {
    // An edit to the code deserves a fresh start.
    if (circuit.isOpen && skill.code.ready?.digest !== failingCode?.digest)
      circuit = new Circuit(manifest.circuit_breaker);
    const judge = circuit;
    const pass = judge.enter(Date.now());
    if (pass === 'refused') throw circuitOpen(skill, judge);
    try {
      const output = await next(call);
      judge.leave(pass, 'success', Date.now());
      if (pass === 'probe') logClosed(log, skill, call);
      return output;
    } catch (thrown) {
      const error = asSkillError(thrown);
      const wasOpen = judge.isOpen;
      judge.leave(pass, outcomeOf(error), Date.now());
      if (judge.isOpen && !wasOpen) {
        failingCode = skill.code.ready;
        circuits.set(skill, judge);
        logOpened(log, skill, call, error);
      }
      throw error;
    }
  };
}

function sharedBreaker(skill: Skill, circuits: Circuits, log: Log, shared: SharedState): Stage {
  const policy = skill.manifest.circuit_breaker;
  const version = `${skill.id}@${skill.version}`;
  circuits.set(skill, new SharedCircuit(policy, shared, version));
  let current: { digest: string; circuit: SharedCircuit } | undefined;
  const circuitOf = ({ sourceDigest: digest }: Snapshot): SharedCircuit => {
    if (current?.digest !== digest) {
      // Any edit names another circuit, and so gets a fresh start. Another build of the same files does not.
      const state = hash('sha256', JSON.stringify([digest, skill.manifest, skill.config, skill.allowedHosts]));
      current = { digest, circuit: new SharedCircuit(policy, shared, version, state.slice(0, 16)) };
      circuits.set(skill, current.circuit);
    }
    return current.circuit;
  };
  return (next) => async (call) => {
    const circuit = circuitOf(skill.code.ready ?? (await built(skill, call)));
    const pass = await circuit.admit();
    if (!pass) throw circuitOpen(skill, circuit);
    try {
      const output = await next(call);
      await pass.leave('success');
      if (pass.probe) logClosed(log, skill, call);
      return output;
    } catch (thrown) {
      const error = excused(asSkillError(thrown), shared.cache.outages?.get(call));
      if (await pass.leave(outcomeOf(error))) logOpened(log, skill, call, error);
      throw error;
    }
  };
}

function built({ code }: Skill, { cancellation }: Call): Promise<Snapshot> {
  return new Promise((resolve, reject) => {
    if (cancellation.reason) throw cancelled();
    cancellation.on(() => reject(cancelled()));
    code.prepare().then(resolve, reject);
  });
}

/** Code that throws what `context.cache` threw at it has done nothing wrong. */
function excused(error: SkillError, outage: SkillError | undefined): SkillError {
  if (!outage || error.code !== 'SKILL_EXECUTION_FAILED' || !error.message.includes(outage.message)) return error;
  return new SkillError(outage.code, error.message, { noEffect: error.noEffect, cause: error });
}

function outcomeOf({ code, details }: SkillError): Outcome {
  return isRunFailure(code) && !details.waiting ? 'failure' : 'neither';
}

function logOpened(log: Log, { id, version }: Skill, { traceId }: Call, { code }: SkillError): void {
  const message = `The circuit of ${id}@${version} has opened, after ${code}.`;
  log({ level: 'warn', event: 'circuit_opened', skill: id, trace_id: traceId, message });
}

function logClosed(log: Log, { id, version }: Skill, { traceId }: Call): void {
  log({ level: 'info', skill: id, trace_id: traceId, message: `The circuit of ${id}@${version} has closed again.` });
}

function circuitOpen({ id }: Skill, circuit: Circuit): SkillError {
  const retryAfterMs = circuit.retryAfterMs(Date.now());
  return new SkillError(
    'CIRCUIT_OPEN',
    `"${id}" has failed too often and is being given a rest. Nothing ran; try again in ${retryAfterMs} ms.`,
    { details: { retry_after_ms: retryAfterMs } },
  );
}
