import type { Call, Progress } from '../../../core/call.js';
import { SkillError } from '../../../core/errors.js';
import type { Json, JsonObject } from '../../../core/json.js';
import { append } from '../../../core/maps.js';
import { wasMasked } from '../../../core/masked.js';
import { isTruthy } from '../../../schema/expressions/evaluator.js';
import { show } from '../../../schema/values.js';
import type { Step } from '../workflow.js';
import { callStep } from './call-step.js';
import type { CompiledStep } from './compiled.js';
import { runConcurrently } from './run-concurrently.js';
import { MaskedSteps } from './masked-steps.js';
import { callName, type FailedOutcome, type Outcome, ownFailure } from './outcome.js';
import type { Target } from './plan.js';
import type { RunContext } from './run-parts.js';

/** A call that succeeded, and has something to undo. */
export interface Effect {
  name: string;
  /** What its input was made from. */
  scope: JsonObject;
  output: Json;
}

/** One entry of `degraded.steps`. */
export type Note = JsonObject & { step: string; reason: string };

const MAX_ITEMS = 100_000;
const DEFAULT_CONCURRENCY = 8;

/** Takes a run through its steps. A resumed run goes the same way, with the journal's outcomes in place of calls. */
export class Forward {
  readonly scope: JsonObject;
  readonly effects = new Map<Step, Effect[]>();
  /** Calls that failed, and may have taken effect all the same. */
  readonly doubts: string[] = [];
  readonly notes: Note[] = [];
  readonly masked = new MaskedSteps();
  readonly #run: RunContext;
  readonly #results: JsonObject = {};

  constructor(run: RunContext) {
    this.#run = run;
    this.scope = { input: run.call.input as Json, steps: this.#results };
  }

  /** Resolves when no call is running, with whether every step has a result. */
  async go(steps: CompiledStep[]): Promise<boolean> {
    const finished = new Map<string, Promise<boolean>>();
    let earlierEffects: string[] = [];
    let earlierReads: string[] = [];
    let done = 0;
    const inTurn = async (compiled: CompiledStep, needs: string[]): Promise<boolean> => {
      for (const id of needs) if (!(await finished.get(id))) return false;
      const result = await this.#step(compiled);
      if (result === undefined) return false;
      this.#results[compiled.step.id] = result;
      report(this.#run.call, { done: ++done, total: steps.length, message: compiled.step.id });
      return true;
    };
    for (const compiled of steps) {
      const { id, needs, parallel } = compiled.step;
      const { effect } = this.#target(compiled.step);
      const inOrder = !parallel && (effect || this.#run.plan.readsInOrder);
      const earlier = effect ? [...earlierEffects, ...earlierReads] : earlierEffects;
      finished.set(id, inTurn(compiled, inOrder ? [...needs, ...earlier] : needs));
      if (effect && inOrder) [earlierEffects, earlierReads] = [[id], []];
      else if (effect) earlierEffects = [...earlierEffects, id];
      else if (inOrder) earlierReads.push(id);
    }
    return (await Promise.all(finished.values())).every(Boolean);
  }

  /** Undefined if the run halted before the step had a result. */
  #step(compiled: CompiledStep): Promise<Json | undefined> | Json | undefined {
    const { step, condition, items } = compiled;
    try {
      if (condition && !isTruthy(this.masked.evaluate(condition, this.scope))) return null;
      if (!items) return this.#call(compiled, this.scope, undefined);
      return this.#each(compiled, listOf(this.masked.evaluate(items, this.scope)));
    } catch (error) {
      const outcome = ownFailure(error);
      this.#failed(step, step.id, outcome);
      return step.optional ? null : undefined;
    }
  }

  async #each(compiled: CompiledStep, items: Json[]): Promise<Json | undefined> {
    const { step } = compiled;
    const { project, control, journal } = this.#run;
    const outputs: (Json | undefined)[] = items.map(() => undefined);
    const limit = project.settings().limits.output_bytes;
    let size = 0;
    await runConcurrently(items.length, concurrencyOf(step, this.#target(step)), async (index) => {
      if (!journal && !step.optional && !control.mayStart(false)) return;
      const scope = { input: this.scope.input ?? null, steps: this.#results, item: items[index] ?? null, index };
      const output = await this.#call(compiled, scope, index);
      if (output === undefined) return;
      if ((size += JSON.stringify(output).length) <= limit) outputs[index] = output;
      else {
        const message = `The outputs of step "${step.id}" come to more than ${limit} bytes (limits.output_bytes).`;
        control.fail(new SkillError('TOO_LARGE', message).toJSON());
      }
    });
    return outputs.includes(undefined) ? undefined : (outputs as Json[]);
  }

  async #call(
    { step, input, typed, omit }: CompiledStep,
    scope: JsonObject,
    index: number | undefined,
  ): Promise<Json | undefined> {
    const name = callName(step.id, index);
    const outcome = await callStep(this.#run, {
      name,
      target: this.#target(step),
      input: () => this.masked.evaluate(input, scope),
      typed: typed?.(scope),
      omitMissing: (value, shape) => omit(value, shape, scope),
      timeoutMs: step.timeout_ms,
      onFailure: (failed) => this.#failed(step, name, failed),
    });
    if (outcome && !outcome.error) return this.#succeeded(step, { name, scope, output: outcome.output }, outcome);
    if (!step.optional) return undefined;
    if (outcome) return null;
    // When the whole run is out of time, its optional steps are too.
    const { failure, interruption } = this.#run.control;
    if (interruption || failure?.code !== 'TIMEOUT' || failure.details.step) return undefined;
    this.#failed(step, name, { error: failure, cause: 'TIMEOUT' });
    return null;
  }

  #succeeded(step: Step, effect: Effect, { degraded }: Exclude<Outcome, FailedOutcome>): Json {
    if (degraded) this.notes.push({ ...degraded, step: effect.name });
    if (wasMasked(degraded)) this.masked.add(step.id);
    if (step.compensate || this.#target(step).effect) append(this.effects, step, effect);
    return effect.output;
  }

  #failed(step: Step, name: string, { error, cause, effectPossible }: FailedOutcome): void {
    if (effectPossible) this.doubts.push(name);
    if (step.optional) {
      const effect = effectPossible && { effect: 'possible' };
      this.notes.push({ step: name, reason: 'partial', code: cause, message: error.message, ...effect });
      return;
    }
    const message = `Step "${name}" failed. ${error.message}`;
    this.#run.control.fail({ ...error, message, details: { ...error.details, step: name } });
  }

  #target(step: Step): Target {
    return this.#run.plan.targets[step.skill] as Target;
  }
}

/** Effects keep the order of their items unless the author says otherwise. */
export function concurrencyOf({ concurrency }: Step, { effect }: Target): number {
  return concurrency ?? (effect ? 1 : DEFAULT_CONCURRENCY);
}

function report({ onProgress }: Call, progress: Progress): void {
  try {
    onProgress?.(progress);
  } catch {
    // A listener's fault must not end a run halfway.
  }
}

function listOf(value: Json): Json[] {
  if (value === null) return [];
  if (!Array.isArray(value)) {
    const message = `"for_each" needs an array, and got ${show(value)}.`;
    throw new SkillError('SKILL_EXECUTION_FAILED', message, { retryable: false });
  }
  if (value.length <= MAX_ITEMS) return value;
  throw new SkillError('TOO_LARGE', `"for_each" takes at most ${MAX_ITEMS} items, and got ${value.length}.`);
}
