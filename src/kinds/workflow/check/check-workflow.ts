import type { Json, JsonObject } from '../../../core/json.js';
import type { Manifest } from '../../../core/manifest.js';
import { asTyped } from '../../../schema/as-typed.js';
import { refusesUndeclared } from '../../../schema/input.js';
import { valueAt } from '../../../schema/keywords.js';
import { Shape } from '../../../schema/shape.js';
import { formatPath } from '../../../schema/values.js';
import type { Action, Step, WorkflowFinding } from '../workflow.js';
import { inferType } from './infer-type.js';
import { findMisfits } from './misfit.js';
import {
  ANY,
  arrayOf,
  describeType,
  itemType,
  mayBe,
  NUMBER,
  objectOf,
  typeOfShape,
  union,
  type ValueType,
} from './value-type.js';

type Path = WorkflowFinding['path'];

/** Verifies a workflow's references and types against the schemas. A skill that is missing is the catalog's to report. */
export function checkWorkflow(
  manifest: Manifest,
  manifestOf: (ref: string) => Manifest | undefined,
): WorkflowFinding[] {
  const { workflow } = manifest;
  if (!workflow) return [];
  const findings: WorkflowFinding[] = [];
  const input = inputType(manifest.input_schema);
  const outputs = new Map(workflow.steps.map((step) => [step.id, outputType(manifestOf(step.skill))]));
  const results = new Map(workflow.steps.map((step) => [step.id, resultType(step, outputs.get(step.id) ?? ANY)]));
  const scope = (steps: Map<string, ValueType>, more: Record<string, ValueType> = {}): ValueType => [
    objectOf(new Map(Object.entries({ input, steps: [objectOf(steps)], ...more }))),
  ];
  const outermost = scope(results);

  function checkValue(
    written: Json,
    typed: Json | undefined,
    root: ValueType,
    path: Path,
    target: Target | undefined,
  ): void {
    const shape = Shape.of(target?.schema ?? true);
    const type = inferType(typed === undefined ? written : asTyped(written, typed, shape), root, path, findings);
    if (!target) return;
    for (const misfit of findMisfits(type, shape, target.isInput && refusesUndeclared(shape))) {
      if (misfit.missingStep && target.guarded) continue;
      const subject =
        misfit.path.length > 0 ? `In ${target.name}, "${formatPath(misfit.path)}"` : `All of ${target.name}`;
      findings.push({
        severity: misfit.missingStep ? 'warning' : 'error',
        path: [...path, ...writtenPart(written, misfit.path)],
        message: `${subject} ${misfit.problem}.`,
        ...(misfit.fix && { fix: misfit.fix }),
      });
    }
  }

  function checkAction({ skill, input: written, typed }: Action, root: ValueType, path: Path, guarded: boolean): void {
    const schema = manifestOf(skill)?.input_schema;
    checkValue(
      written,
      typed,
      root,
      [...path, 'input'],
      schema && { schema, name: `the input of ${skill}`, isInput: true, guarded },
    );
  }

  for (const [index, step] of workflow.steps.entries()) {
    const path = ['steps', index];
    const guarded = step.optional === true || step.if !== undefined;
    if (step.if !== undefined) inferType(step.if, outermost, [...path, 'if'], findings);
    let perItem: Record<string, ValueType> = {};
    if (step.for_each !== undefined) {
      const list = inferType(step.for_each, outermost, [...path, 'for_each'], findings);
      const isList = mayBe(list, 'array');
      const message = `"for_each" needs an array, and this is ${describeType(list)}.`;
      if (!isList) findings.push({ severity: 'error', path: [...path, 'for_each'], message });
      const lists = step.typedItems ? union([list, inferType(step.typedItems, outermost, path, [])]) : list;
      perItem = { item: isList ? itemType(lists) : ANY, index: NUMBER };
    }
    checkAction(step, scope(results, perItem), path, guarded);
    if (!step.compensate) continue;
    const undoing = new Map(results).set(step.id, outputs.get(step.id) ?? ANY);
    checkAction(step.compensate, scope(undoing, perItem), [...path, 'compensate'], guarded);
  }
  const schema = manifest.output_schema;
  checkValue(
    workflow.output,
    workflow.typedOutput,
    outermost,
    ['output'],
    schema && { schema, name: 'the output', isInput: false, guarded: false },
  );

  const said = new Set<string>();
  return findings.filter(({ severity, message }) => severity === 'error' || (!said.has(message) && said.add(message)));
}

interface Target {
  schema: JsonObject;
  name: string;
  isInput: boolean;
  /** The author has provided for steps that give nothing. */
  guarded: boolean;
}

function inputType(schema: JsonObject): ValueType {
  const shape = Shape.of(schema);
  const described = shape.possible.some((part) => 'properties' in part || 'additionalProperties' in part);
  return described
    ? typeOfShape(shape)
    : [{ kind: 'any', undescribed: 'This workflow has no input_schema with properties' }];
}

function outputType(manifest: Manifest | undefined): ValueType {
  if (manifest?.output_schema) return typeOfShape(Shape.of(manifest.output_schema));
  return manifest ? [{ kind: 'any', undescribed: `"${manifest.id}" has no output_schema` }] : ANY;
}

function resultType(step: Step, output: ValueType): ValueType {
  const missing: ValueType = [{ kind: 'null', missingStep: step.id }];
  const one = step.optional ? union([output, missing]) : output;
  const all = step.for_each === undefined ? one : arrayOf(one);
  return step.if === undefined ? all : union([all, missing]);
}

/** As much of a path as stands in the file, so that a finding has a line. */
function writtenPart(written: Json, path: Path): Path {
  const beyond = path.findIndex((_, index) => valueAt(written, path.slice(0, index + 1)) === undefined);
  return beyond === -1 ? path : path.slice(0, beyond);
}
