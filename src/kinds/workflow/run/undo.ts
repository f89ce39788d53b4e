import type { ErrorBody } from '../../../core/errors.js';
import type { JsonObject } from '../../../core/json.js';
import { callStep } from './call-step.js';
import type { CompiledStep } from './compiled.js';
import { concurrencyOf, type Effect, type Forward } from './forward.js';
import { runConcurrently } from './run-concurrently.js';
import { UNDO_PREFIX } from './outcome.js';
import type { Target } from './plan.js';
import type { RunContext } from './run-parts.js';

export interface Undoing {
  undone: string[];
  /** Calls whose effect stands. */
  remaining: string[];
  /** The first compensation that failed. */
  obstacle?: { name: string; error: ErrorBody };
}

/**
 * Undoes finished steps, last first. It goes no further back than a step that it fails to undo: to refund a payer
 * while the payee keeps the money would be worse than to leave both for a person.
 */
export async function undo(run: RunContext, steps: CompiledStep[], forward: Forward): Promise<Undoing> {
  const undoing: Undoing = { undone: [], remaining: [] };
  for (const { step, undoInput, undoTyped, undoOmit } of steps.toReversed()) {
    const effects = (forward.effects.get(step) ?? []).toSorted((a, b) => Number(b.scope.index) - Number(a.scope.index));
    if (!step.compensate || !undoInput || undoing.obstacle) {
      for (const { name } of effects) undoing.remaining.push(name);
      continue;
    }
    const target = run.plan.targets[step.compensate.skill] as Target;
    await runConcurrently(effects.length, concurrencyOf(step, target), async (index) => {
      const { name, scope, output } = effects[index] as Effect;
      const undoScope = { ...scope, steps: { ...(scope.steps as JsonObject), [step.id]: output } };
      const outcome = await callStep(run, {
        name: UNDO_PREFIX + name,
        target,
        typed: undoTyped?.(scope),
        input: () => forward.masked.evaluate(undoInput, undoScope),
        omitMissing: (value, shape) => undoOmit(value, shape, undoScope),
      });
      (outcome && !outcome.error ? undoing.undone : undoing.remaining).push(name);
      if (outcome?.error) undoing.obstacle ??= { name, error: outcome.error };
    });
  }
  return undoing;
}

/** The effects that remain when nothing is undone. */
export function leaveAsIs({ effects }: Forward): Undoing {
  return { undone: [], remaining: [...effects.values()].flat().map(({ name }) => name) };
}
