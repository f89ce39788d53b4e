import type { Json } from '../../core/json.js';

/** One call to make. */
export interface Action {
  /** `id` or `id@range`. */
  skill: string;
  /** As written, with its `${…}`. */
  input: Json;
  /** The scalars of `input` as they were typed, and its strings that may take such a scalar from `item`. */
  typed?: Json;
}

export interface Step extends Action {
  id: string;
  /** The steps that it refers to, and those under `after`. */
  needs: string[];
  if?: string | boolean;
  for_each?: Json;
  /** A written list with its scalars as they were typed, where any differs. */
  typedItems?: Json[];
  concurrency?: number;
  optional?: boolean;
  /** Frees a step from its written place among the steps with side effects. */
  parallel?: boolean;
  timeout_ms?: number;
  compensate?: Action;
}

/** The `steps` and `output` of a manifest, after their checks. Plain JSON, since a journalled run stores it. */
export interface Workflow {
  /** In written order. */
  steps: Step[];
  output: Json;
  typedOutput?: Json;
}

export interface WorkflowFinding {
  severity: 'error' | 'warning';
  /** From the manifest's root. */
  path: (string | number)[];
  message: string;
  fix?: string;
}

/** The written order, but with each step after those that it needs. `cycle` is set where there is no such order. */
export function orderSteps(steps: readonly Step[]): { order: Step[]; cycle: string[] | undefined } {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const placed = new Set<Step>();
  const open = new Set<string>();
  let cycle: string[] | undefined;
  const place = (step: Step | undefined): void => {
    if (!step || cycle || placed.has(step)) return;
    if (open.has(step.id)) {
      const chain = [...open];
      cycle = [...chain.slice(chain.indexOf(step.id)), step.id];
      return;
    }
    open.add(step.id);
    for (const id of step.needs) place(byId.get(id));
    open.delete(step.id);
    placed.add(step);
  };
  for (const step of steps) place(step);
  return { order: [...placed], cycle };
}
