import type { YamlFile } from '../../../config/yaml/read-yaml.js';
import type { Json } from '../../../core/json.js';
import { mapChildren, typedChild, withTypedText } from '../../../core/typed-text.js';
import { parseText } from '../../../schema/expressions/expression.js';
import { isContainer } from '../../../schema/values.js';
import type { Action, Workflow } from '../workflow.js';

const ITEM_PATH = /^item(\.\w+|\[\d+\])*$/;

/** Notes how scalars such as `3.10` were typed. Whether they are text depends on the skill that a step comes to call. */
export function keepTyped(workflow: Workflow, yaml: YamlFile): void {
  for (const [at, step] of workflow.steps.entries()) {
    const items = yaml.typedAt(['steps', at, 'for_each']);
    if (items !== null && Array.isArray(step.for_each)) step.typedItems = withTypedText(step.for_each, items) as Json[];
    const keep = (action: Action, ...keys: string[]): void => {
      const own = yaml.typedAt(['steps', at, ...keys]);
      const typed = step.typedItems ? withItemText(action.input, own) : own;
      if (typed !== null) action.typed = typed;
    };
    keep(step, 'input');
    if (step.compensate) keep(step.compensate, 'compensate', 'input');
  }
  const typed = yaml.typedAt(['output']);
  if (typed !== null) workflow.typedOutput = typed;
}

/** Adds the strings that only copy from `item`. One that computes with it needs the number. */
function withItemText(input: Json, typed: Json): Json {
  if (isContainer(input)) return mapChildren(input, (inner, key) => withItemText(inner, typedChild(typed, key)));
  if (typeof input !== 'string') return typed;
  const holes = parseText(input).filter((piece) => typeof piece !== 'string');
  return holes.length > 0 && holes.every(({ source }) => ITEM_PATH.test(source)) ? input : null;
}
