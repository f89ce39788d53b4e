import { hash } from 'node:crypto';
import type { Call } from '../../core/call.js';
import { type Owner, ownerOf } from '../../core/caller.js';
import { asSkillError, cancelled, SkillError } from '../../core/errors.js';
import type { Log } from '../../core/log.js';
import type { Skill, Snapshot } from '../../core/skill.js';
import { faultOf, standingOf } from '../../core/verdict.js';
import type { SharedState } from '../../store/shared-state.js';
import { type Admission, Circuit } from '../breaker/circuit.js';
import { Circuits, partyOf } from '../breaker/circuits.js';
import { SharedCircuit } from '../breaker/shared-circuit.js';
import { timeoutIfCutOff } from '../cut-off.js';
import { isRunFailure } from '../run-failure.js';
import type { Stage } from '../stage.js';

/** An attempt that both circuits have let through. */
interface Admitted {
  circuits: Circuits;
  owner: Owner;
  own: Admission;
  forAll: Admission;
}

/**
 * Stops sending a caller's attempts to a skill version that mostly fails them, and everybody's once it fails for
 * several callers. `known` is kept up to date with the version's circuits.
 */
export function breaker(skill: Skill, known: WeakMap<Skill, Circuits>, log: Log, shared?: SharedState): Stage {
  const circuitsFor = shared ? sharedCircuits(skill, known, shared) : localCircuits(skill, known);
  return (next) => async (call) => {
    const circuits = circuitsFor(skill.code.ready ?? (shared && (await built(skill, call))));
    const owner = ownerOf(call.caller);
    // One machine answers at once, and its calls should not wait a turn for that.
    let own = circuits.of(owner).admit();
    if (own instanceof Promise) own = await own;
    if (!own) throw circuitOpen(skill, circuits, owner);
    let forAll = circuits.forAll.admit();
    if (forAll instanceof Promise) forAll = await forAll;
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
      const error = excused(timeoutIfCutOff(call, asSkillError(thrown)), shared?.cache.outages?.get(call));
      await countFailure(call, error, { circuits, owner, own, forAll });
      throw error;
    }
  };

  async function countFailure(
    call: Call,
    error: SkillError,
    { circuits, owner, own, forAll }: Admitted,
  ): Promise<void> {
    const ran = isRunFailure(error.code) && !error.details.waiting;
    const fault = faultOf(error);
    const failed = ran && standingOf(fault) === 'failed';
    // To send a token that was refused again and again helps nobody, though the skill is sound.
    const failedForCaller = failed || (ran && fault === 'caller' && !error.details.dependency);
    // A caller whose own circuit is open must not keep the other open too, by failing each of its probes.
    const [openedOwn, openedForAll] = await Promise.all([
      own.leave(failedForCaller ? 'failure' : 'neither'),
      forAll.leave(failed && !own.probe ? 'failure' : 'neither', partyOf(call.caller)),
    ]);
    if (failed && forAll.probe && !own.probe) await circuits.of(owner).trip();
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

function localCircuits(skill: Skill, known: WeakMap<Skill, Circuits>): (code: Snapshot | undefined) => Circuits {
  const policy = skill.manifest.circuit_breaker;
  let circuits: Circuits | undefined;
  let digest: string | undefined;
  return (code) => {
    // An edit to the code deserves a fresh start. Its first build is no edit.
    if (!circuits || (code && digest !== undefined && code.digest !== digest)) {
      circuits = new Circuits(policy, () => new Circuit(policy));
      known.set(skill, circuits);
    }
    digest = code?.digest ?? digest;
    return circuits;
  };
}

function sharedCircuits(
  skill: Skill,
  known: WeakMap<Skill, Circuits>,
  shared: SharedState,
): (code: Snapshot | undefined) => Circuits {
  const policy = skill.manifest.circuit_breaker;
  const version = `${skill.id}@${skill.version}`;
  const create = (state?: string): Circuits =>
    new Circuits(policy, (owner) => {
      const shownAs = owner === undefined ? version : `${version}/${shortDigest(owner)}`;
      return new SharedCircuit(policy, shared, state ? `${shownAs}:${state}` : shownAs, shownAs);
    });
  // A node that leaves the skill to workers knows no state. Its circuits are only looked at.
  let circuits = create();
  let digest: string | undefined;
  known.set(skill, circuits);
  return (code) => {
    if (code?.sourceDigest === digest) return circuits;
    digest = code?.sourceDigest;
    // Any edit names other circuits, and so gets a fresh start. Another build of the same files does not.
    circuits = create(shortDigest(JSON.stringify([digest, skill.manifest, skill.config, skill.allowedHosts])));
    known.set(skill, circuits);
    return circuits;
  };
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

/** Code that throws what `context.cache` threw at it has done nothing wrong. */
function excused(error: SkillError, outage: SkillError | undefined): SkillError {
  if (!outage || error.code !== 'SKILL_EXECUTION_FAILED' || !error.message.includes(outage.message)) return error;
  return new SkillError(outage.code, error.message, { noEffect: error.noEffect, cause: error });
}

function nameOf({ id, version }: Skill, call: Call | undefined): string {
  return `The circuit of ${id}@${version}${call ? ` for the caller ${JSON.stringify(call.caller.id)}` : ''}`;
}

function circuitOpen({ id }: Skill, circuits: Circuits, owner?: Owner): SkillError {
  const retryAfterMs = (owner === undefined ? circuits.forAll : circuits.of(owner)).retryAfterMs(Date.now());
  // Or one caller could ruin a sound skill's record, just by calling on.
  const fault = owner !== undefined && circuits.servesOthers(owner) && { fault: 'caller' };
  const what =
    owner === undefined
      ? 'too often and is being given a rest'
      : 'too many of your calls, and takes none of them for now';
  return new SkillError('CIRCUIT_OPEN', `"${id}" has failed ${what}. Nothing ran; try again in ${retryAfterMs} ms.`, {
    details: { retry_after_ms: retryAfterMs, ...fault },
  });
}
