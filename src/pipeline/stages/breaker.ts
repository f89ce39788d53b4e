import type { Call } from '../../core/call.js';
import { type Owner, ownerOf } from '../../core/caller.js';
import { asSkillError, SkillError } from '../../core/errors.js';
import type { Log } from '../../core/log.js';
import type { Skill } from '../../core/skill.js';
import { faultOf, standingOf } from '../../core/verdict.js';
import type { Breaker } from '../breaker/breaker.js';
import { type Admission, failuresOfOthers } from '../breaker/circuit.js';
import { type Circuits, partyOf } from '../breaker/circuits.js';
import { timeoutIfCutOff } from '../cut-off.js';
import { isRunFailure } from '../run-failure.js';
import type { Stage } from '../stage.js';

/** An attempt that both circuits have let through. */
interface Admitted {
  circuits: Circuits;
  owner: Owner;
  own: Admission;
  forAll: Admission;
  /** It passed the circuit for all before its rest was over. */
  early: boolean;
}

/**
 * Stops sending a caller's attempts to a skill version that mostly fails them, and everybody's once it fails for
 * several callers while it succeeds for none.
 */
export function breakCircuit(skill: Skill, breaker: Breaker, log: Log): Stage {
  const failedBefore = new WeakSet<Call>();
  return (next) => async (call) => {
    // Each answer is awaited only if it is a promise, so that calls on one machine lose no turn here.
    const found = breaker.circuitsFor(call);
    const circuits = found instanceof Promise ? await found : found;
    const owner = ownerOf(call.caller);
    let own = circuits.of(owner).admit();
    if (own instanceof Promise) own = await own;
    if (!own) throw circuitOpen(skill, circuits, owner);
    let forAll = circuits.forAll.admit();
    if (forAll instanceof Promise) forAll = await forAll;
    const early = forAll ? undefined : circuits.admitServed(owner);
    forAll ??= early;
    if (!forAll) {
      await own.leave('neither');
      throw circuitOpen(skill, circuits);
    }
    try {
      const output = await next(call);
      circuits.noteSuccess(owner);
      const ownLeft = own.leave('success');
      const allLeft = forAll.leave('success');
      if (own.probe || forAll.probe) {
        await Promise.all([ownLeft, allLeft]);
        log({
          level: 'info',
          skill: skill.id,
          trace_id: call.traceId,
          message: `${nameOf(skill, forAll.probe ? undefined : call)} has closed again.`,
        });
      }
      return output;
    } catch (thrown) {
      const error = breaker.excuse(timeoutIfCutOff(call, asSkillError(thrown)), call);
      await countFailure(call, error, { circuits, owner, own, forAll, early: early !== undefined });
      throw error;
    }
  };

  async function countFailure(
    call: Call,
    error: SkillError,
    { circuits, owner, own, forAll, early }: Admitted,
  ): Promise<void> {
    const ran = isRunFailure(error.code) && !error.details.waiting;
    const fault = faultOf(error);
    const failed = ran && standingOf(fault) === 'failed';
    // The skill is healthy, but there is no point in sending a rejected token again and again.
    // Code that the caller wrote is another matter: its next call is most likely the correction.
    const failedForCaller =
      failed || (ran && fault === 'caller' && !error.details.dependency && !skill.traits.callerCode);
    if (failed) circuits.noteFailure(owner);
    const openedOwn = await own.leave(failedForCaller ? 'failure' : 'neither');
    // Retries can open a caller's circuit within a few calls, and then no more of its calls will come to be counted.
    const calls = openedOwn ? failuresOfOthers(skill.manifest.circuit_breaker) : failedBefore.has(call) ? 0 : 1;
    if (failed) failedBefore.add(call);
    // A caller whose own circuit is open must not keep the other open too, by failing each of its probes.
    const counts = failed && !own.probe;
    const openedForAll = await forAll.leave(counts ? 'failure' : 'neither', { party: partyOf(call.caller), calls });
    if (counts && forAll.probe && !early) await circuits.of(owner).trip();
    if (!openedOwn && !openedForAll) return;
    if (failed) circuits.noteOpened(owner);
    const alarming = openedForAll || (failed && !circuits.servesOthers(owner));
    log({
      level: 'warn',
      ...(alarming && { event: 'circuit_opened' }),
      skill: skill.id,
      trace_id: call.traceId,
      message: `${nameOf(skill, openedForAll ? undefined : call)} has opened, after ${error.code}.`,
      data: { scope: openedForAll ? 'all' : 'caller' },
    });
  }
}

function nameOf({ id, version }: Skill, call: Call | undefined): string {
  return `The circuit of ${id}@${version}${call ? ` for the caller ${JSON.stringify(call.caller.id)}` : ''}`;
}

function circuitOpen({ id }: Skill, circuits: Circuits, owner?: Owner): SkillError {
  const retryAfterMs = (owner === undefined ? circuits.forAll : circuits.of(owner)).retryAfterMs(Date.now());
  // Otherwise one caller could make a healthy skill look broken just by continuing to call it.
  const fault = owner !== undefined && circuits.servesOthers(owner) && { fault: 'caller' };
  const what =
    owner === undefined
      ? 'too often and is being given a rest'
      : 'too many of your calls, and takes none of them for now';
  return new SkillError('CIRCUIT_OPEN', `"${id}" has failed ${what}. Nothing ran; try again in ${retryAfterMs} ms.`, {
    details: { retry_after_ms: retryAfterMs, ...fault },
  });
}
