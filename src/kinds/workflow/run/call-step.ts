import { Cancellation } from '../../../core/cancellation.js';
import { SkillError } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import type { CallResult } from '../../../core/result.js';
import type { Shape } from '../../../schema/shape.js';
import { dependencyFailure } from '../../dependency-failure.js';
import { invokeStep, keyHolder } from './invoke-step.js';
import { type FailedOutcome, type Outcome, ownFailure, UNDO_PREFIX } from './outcome.js';
import type { Target } from './plan.js';
import type { RunContext } from './run-parts.js';

export interface StepCall {
  name: string;
  target: Target;
  input: () => Json;
  /** How the scalars of the input were typed. */
  typed: Json | undefined;
  /** Takes from the input the nulls that stand for a missing value. */
  omitMissing: (input: Json, shape: Shape) => Json;
  timeoutMs?: number | undefined;
  /** Told of a failure before it is recorded. */
  onFailure?: (outcome: FailedOutcome) => void;
}

/** Longer than a rate limit's minute, and than a circuit's rest by default. */
const UNDO_PATIENCE_MS = 65_000;

/** Makes one call of a step, once however often the run starts. Gives undefined if the run halted first. Never rejects. */
export async function callStep(run: RunContext, stepCall: StepCall): Promise<Outcome | undefined> {
  const { control, journal } = run;
  const { name, target } = stepCall;
  const earlier = journal?.earlier(name);
  try {
    const breath = control.breathe();
    if (breath) await breath;
    if (typeof earlier === 'object') {
      if (earlier.error) stepCall.onFailure?.(earlier);
      return earlier;
    }
    if (control.interruption) return undefined;
    // Even a halted run must learn the outcome of a call that is already under way.
    const holder = earlier === 'begun' ? await keyHolder(run, name, target) : undefined;
    if (!holder && !control.mayStart(name.startsWith(UNDO_PREFIX))) return undefined;
    if (journal && target.keyed && !holder) await journal.record(name);
    const outcome = holder?.result
      ? judge(run, name, holder.result)
      : await attempt(run, stepCall, holder !== undefined);
    if (outcome?.error) stepCall.onFailure?.(outcome);
    if (outcome && journal) await journal.record(name, outcome);
    return outcome;
  } catch (error) {
    control.interrupt(error);
    return undefined;
  }
}

async function attempt(run: RunContext, stepCall: StepCall, outstanding: boolean): Promise<Outcome | undefined> {
  const { project, compiled, call, control } = run;
  const { name, target, timeoutMs } = stepCall;
  const undoing = name.startsWith(UNDO_PREFIX);
  let input: Json;
  try {
    const manifest = project.resolver.find(call.caller, target.ref)?.manifest;
    input = stepCall.input();
    if (manifest) input = stepCall.omitMissing(input, compiled.shapeOf(manifest.input_schema));
    input = compiled.convert(input, manifest?.input_schema, stepCall.typed);
  } catch (error) {
    return ownFailure(error);
  }
  if (!outstanding && !control.mayStart(undoing)) return undefined;

  const cancellation = new Cancellation();
  let late = false;
  // Cancelling as a lost caller stops an effect that has not begun, and never interrupts one that has.
  const cut = (): void =>
    cancellation.cancel(target.effect ? 'disconnected' : late || control.timedOut ? 'timeout' : 'cancelled');
  const stopListening = control.onHalt(() => (control.interruption || !(undoing || outstanding)) && cut());
  const timeUp = (): void => {
    late = true;
    cut();
  };
  const timer = timeoutMs === undefined || outstanding ? undefined : setTimeout(timeUp, timeoutMs);
  const now = performance.now();
  const giveUpAt = undoing ? now + UNDO_PATIENCE_MS : Math.min(control.deadline, now + (timeoutMs ?? Infinity));
  try {
    const result = await invokeStep(run, { name, target, input, cancellation, giveUpAt, outstanding });
    if (result && !isCleanlyCut(result, cancellation)) return judge(run, name, result);
    return late ? ownFailure(new SkillError('TIMEOUT', `It ran out of its ${timeoutMs} ms (timeout_ms).`)) : undefined;
  } finally {
    stopListening();
    clearTimeout(timer);
  }
}

/** Returns undefined for a result that is not final. */
function judge({ control, journal }: RunContext, name: string, result: CallResult): Outcome | undefined {
  if (result.ok) return { output: result.output, degraded: result.degraded };
  if (control.interruption) return undefined;
  const { code, message, details } = result.error;
  if (details.waiting || code === 'OUTCOME_UNKNOWN') {
    control.waits.push({ name, result });
    return undefined;
  }
  if (journal && details.resumes) throw new SkillError('STORE_UNAVAILABLE', `Step "${name}" has yet to end.`);
  if (journal && code === 'STORE_UNAVAILABLE' && !details.effect) throw new SkillError(code, message);
  return { error: dependencyFailure(result).toJSON(), cause: code, effectPossible: details.effect === 'possible' };
}

function isCleanlyCut(result: CallResult, { reason }: Cancellation): boolean {
  if (!reason || result.ok || result.error.details.effect) return false;
  return result.error.code === 'CANCELLED' || (result.error.code === 'TIMEOUT' && reason === 'timeout');
}
