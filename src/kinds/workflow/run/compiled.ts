import type { Json, JsonObject } from '../../../core/json.js';
import { cached } from '../../../core/maps.js';
import { typedPartsOf } from '../../../schema/as-typed.js';
import { Evaluator, type Template } from '../../../schema/expressions/evaluator.js';
import { Shape } from '../../../schema/shape.js';
import { convert } from '../check/convert.js';
import { type Action, orderSteps, type Step, type Workflow } from '../workflow.js';
import { compileOmitMissing, type OmitMissing } from './missing.js';

export interface CompiledStep {
  step: Step;
  condition: Template | undefined;
  items: Template | undefined;
  input: Template;
  undoInput: Template | undefined;
  /** Each gives the outline of an input that `convert` takes. */
  typed: Template | undefined;
  undoTyped: Template | undefined;
  omit: OmitMissing;
  undoOmit: OmitMissing;
}

export interface CompiledWorkflow {
  /** Each after those that it needs. */
  steps: CompiledStep[];
  output: Template;
}

/** What is worked out once for each workflow and schema, and not for each run. */
export class Compiled {
  readonly #workflows = new WeakMap<Workflow, CompiledWorkflow>();
  readonly #shapes = new WeakMap<JsonObject, Shape>();
  #evaluator: Evaluator | undefined;

  workflow(workflow: Workflow): CompiledWorkflow {
    let compiled = this.#workflows.get(workflow);
    if (compiled) return compiled;
    const evaluator = (this.#evaluator ??= new Evaluator());
    const ifWritten = (value: Json | undefined): Template | undefined =>
      value === undefined ? undefined : evaluator.compile(value);
    const typedOf = ({ typedItems }: Step, action: Action | undefined): Template | undefined => {
      const fill = ifWritten(action?.typed);
      return fill && (({ index }) => fill({ item: typedItems?.[Number(index)] ?? null }));
    };
    compiled = {
      steps: orderSteps(workflow.steps).order.map((step) => ({
        step,
        condition: ifWritten(step.if),
        items: ifWritten(step.for_each),
        input: evaluator.compile(step.input),
        undoInput: ifWritten(step.compensate?.input),
        typed: typedOf(step, step),
        undoTyped: typedOf(step, step.compensate),
        omit: compileOmitMissing(step.input, evaluator),
        undoOmit: compileOmitMissing(step.compensate?.input ?? null, evaluator),
      })),
      output: evaluator.compile(workflow.output),
    };
    this.#workflows.set(workflow, compiled);
    return compiled;
  }

  shapeOf(schema: JsonObject): Shape {
    return cached(this.#shapes, schema, () => Shape.of(schema));
  }

  convert(value: Json, schema: JsonObject | undefined, typed?: Json): Json {
    if (!schema) return typed === undefined ? value : typedPartsOf(value, typed, Shape.of(true));
    const shape = this.shapeOf(schema);
    try {
      return convert(typed === undefined ? value : typedPartsOf(value, typed, shape), shape);
    } finally {
      shape.validator.forget();
    }
  }
}
