import type { Call } from '../../core/call.js';
import { Cancellation, type CancelReason } from '../../core/cancellation.js';
import { SkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import { holdsMark, maskedValue, wasMasked } from '../../core/masked.js';
import type { Thrown } from '../../core/messages.js';
import type { CallResult, Failure } from '../../core/result.js';
import type { Skill } from '../../core/skill.js';
import type { HostServices } from '../../pipeline/runner-services.js';
import { OPEN_INVOKES } from '../../sandbox/process/attempt.js';
import { dependencyFailure } from '../dependency-failure.js';

const MAX_FAILURES_KEPT = 1000;

/**
 * The calls that one attempt has invoked. Their effects are judged from this record, never from what the guest says.
 */
export class NestedCalls {
  readonly #services: HostServices;
  readonly #skill: Skill;
  readonly #call: Call;
  readonly #open = new Set<Cancellation>();
  readonly #failures = new Map<string, Failure>();
  /** Each as `id@version`. */
  readonly #succeeded = new Set<string>();
  #effectPossible = false;

  constructor(services: HostServices, skill: Skill, call: Call) {
    this.#services = services;
    this.#skill = skill;
    this.#call = call;
  }

  get waiting(): boolean {
    return this.#open.size > 0;
  }

  invoke(skill: string, input: unknown): Promise<Json> {
    if (this.#open.size >= OPEN_INVOKES) throw new RangeError(`A call may have ${OPEN_INVOKES} invokes open at once.`);
    const cancellation = new Cancellation();
    this.#open.add(cancellation);
    return new Promise((resolve, reject) => {
      // The guest is answered at once, since a cancelled call may take a while to end.
      cancellation.on(() => reject(new SkillError('CANCELLED', 'The call that invoked this one has ended.')));
      this.#services.invoke(this.#call, this.#skill, { skill, input, cancellation }).then((answer) => {
        this.#open.delete(cancellation);
        this.#record(answer);
        const result = this.#unlessMasked(answer);
        resolve(result.ok ? { output: result.output } : { error: { ...result.error }, callId: result.call_id });
      }, reject);
    });
  }

  cancel(reason: CancelReason = 'cancelled'): void {
    if (this.waiting) this.#effectPossible ||= this.#skill.manifest.dependencies.some((ref) => this.#hasEffects(ref));
    for (const cancellation of this.#open) cancellation.cancel(reason);
    this.#open.clear();
  }

  judge(failure: SkillError, thrown: Thrown | undefined): SkillError {
    this.cancel();
    const cause = thrown && this.#findCause(thrown);
    const error = cause ? dependencyFailure(cause) : failure;
    const claimed = cause ? thrown.noEffect === true : failure.noEffect;
    const noEffect = claimed && !this.#effectPossible && ![...this.#succeeded].some((ref) => this.#hasEffects(ref));
    if (noEffect === error.noEffect) return error;
    return new SkillError(error.code, error.message, { retryable: error.retryable, details: error.details, noEffect });
  }

  /** Code that wraps a dependency's `INVALID_INPUT` and copies its code must not pass the blame to its own caller. */
  #findCause({ dependency, kind, message }: Thrown): Failure | undefined {
    if (dependency !== undefined) return this.#failures.get(dependency);
    if (kind !== 'invalid-input') return undefined;
    return [...this.#failures.values()].findLast(
      ({ error }) => error.code === 'INVALID_INPUT' && message.includes(error.message),
    );
  }

  /** Code might use a masked value as if it were real, so it never gets an output that was masked. */
  #unlessMasked(result: CallResult): CallResult {
    if (!result.ok || !wasMasked(result.degraded) || !holdsMark(result.output)) return result;
    const { output: _output, degraded: _degraded, ...rest } = result;
    const failure: Failure = { ...rest, ok: false, error: maskedValue(`The output of "${result.skill}"`).toJSON() };
    this.#record(failure);
    return failure;
  }

  #record(result: CallResult): void {
    if (result.ok) return void this.#succeeded.add(`${result.skill}@${result.version}`);
    const { code, details } = result.error;
    // A call that waits for approval may still run.
    this.#effectPossible ||= code === 'OUTCOME_UNKNOWN' || details.effect === 'possible' || details.waiting === true;
    if (this.#failures.size < MAX_FAILURES_KEPT) this.#failures.set(result.call_id, result);
  }

  #hasEffects(ref: string, isFallback = false): boolean {
    try {
      const { side_effect, emits, fallback_skill_id } = this.#services.resolve(this.#call, ref).manifest;
      if (side_effect || emits.length > 0) return true;
      return !isFallback && fallback_skill_id !== undefined && this.#hasEffects(fallback_skill_id, true);
    } catch {
      return true;
    }
  }
}
