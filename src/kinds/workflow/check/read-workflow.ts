import type { Json } from '../../../core/json.js';
import { nearest } from '../../../core/nearest.js';
import { parseText, soleHole } from '../../../schema/expressions/expression.js';
import { show } from '../../../schema/values.js';
import { orderSteps, type Step, type Workflow, type WorkflowFinding } from '../workflow.js';
import { inferType } from './infer-type.js';
import { readStep } from './read-step.js';
import { ANY, NUMBER, type ObjectType, objectOf, type ValueType } from './value-type.js';

export interface ReadWorkflow {
  /** Undefined when a finding is an error. */
  workflow: Workflow | undefined;
  /** The skills of the steps and of their compensations. */
  dependencies: string[];
  findings: WorkflowFinding[];
}

export const MAX_STEPS = 500;

/** Checks all of a workflow that can be checked without the manifests of its steps. */
export function readWorkflow(written: { steps: unknown; output: unknown }): ReadWorkflow {
  const findings: WorkflowFinding[] = [];
  const list: unknown[] = Array.isArray(written.steps) ? written.steps : [];
  if (list.length === 0 || list.length > MAX_STEPS) {
    const message = `"steps" must be a list of 1 to ${MAX_STEPS} steps.`;
    const fix = 'Write each as "- { id: NAME, skill: ID, input: { … } }".';
    return { workflow: undefined, dependencies: [], findings: [{ severity: 'error', path: ['steps'], message, fix }] };
  }
  const steps = list.flatMap((step, index) => readStep(step, ['steps', index], findings) ?? []);
  const skills = steps.flatMap(({ skill, compensate }) => (compensate ? [skill, compensate.skill] : [skill]));
  const output = (written.output ?? `\${steps.${steps.at(-1)?.id}}`) as Json;
  if (findings.length === 0) link(steps, output, findings);
  return {
    workflow: findings.length > 0 ? undefined : { steps, output },
    dependencies: [...new Set(skills)],
    findings,
  };
}

/** Finds what each step needs, and refuses names that lead nowhere or in a circle. */
function link(steps: Step[], output: Json, findings: WorkflowFinding[]): void {
  const ids = steps.map(({ id }) => id);
  for (const [index, step] of steps.entries()) {
    const refuse = (key: string, message: string, fix?: string): void => {
      findings.push({ severity: 'error', path: ['steps', index, key], message, ...(fix && { fix }) });
    };
    if (ids.indexOf(step.id) < index) refuse('id', `Two steps have the id "${step.id}".`, 'Rename one.');
    for (const id of step.needs.filter((each) => !ids.includes(each))) {
      const [near] = nearest(id, ids);
      refuse('after', `There is no step ${show(id)}.`, near && `Did you mean "${near}"?`);
    }
    const needs = new Set(step.needs);
    const follow = (value: Json | undefined, keys: [string, ...string[]], perItem: boolean): void => {
      if (value === undefined) return;
      const before = findings.length;
      const root = unknownScope(ids, perItem && step.for_each !== undefined, {
        // A compensation may use the output of the step that it undoes.
        onStep: (id) => (keys[0] === 'compensate' && id === step.id) || needs.add(id),
        onWhole: () => refuse(keys[0], 'A step cannot use all of "steps" at once.', 'Name each one, as steps.ID.'),
      });
      inferType(value, root, ['steps', index, ...keys], findings);
      if (findings.length === before && typeof value === 'string' && !soleHole(parseText(value))) {
        refuse(keys[0], `"${keys.join('.')}" has text outside its \${…}.`, 'Put the whole expression inside one.');
      }
    };
    follow(step.if, ['if'], false);
    follow(step.for_each, ['for_each'], false);
    follow(step.input, ['input'], true);
    follow(step.compensate?.input, ['compensate', 'input'], true);
    step.needs = [...needs];
  }
  inferType(output, unknownScope(ids, false, {}), ['output'], findings);
  const { cycle } = orderSteps(steps);
  if (!cycle || findings.length > 0) return;
  findings.push({
    severity: 'error',
    path: ['steps', ids.indexOf(cycle[0] as string)],
    message: `These steps wait for each other: ${cycle.join(' → ')}.`,
    fix: 'Remove one of the references.',
  });
}

/** The names that an expression may start from, with nothing yet known of their values. */
function unknownScope(
  ids: string[],
  perItem: boolean,
  { onStep, onWhole }: { onStep?: (id: string) => unknown; onWhole?: () => void },
): ValueType {
  const steps: ObjectType = {
    kind: 'object',
    names: ids,
    onWhole,
    field(id) {
      if (!ids.includes(id)) return undefined;
      onStep?.(id);
      return ANY;
    },
  };
  const names = { input: ANY, steps: [steps], ...(perItem && { item: ANY, index: NUMBER }) };
  return [{ ...objectOf(new Map(Object.entries<ValueType>(names))), onWhole }];
}
