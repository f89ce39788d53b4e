import type { Json, JsonObject } from '../../../core/json.js';
import { type Evaluator, isTruthy } from '../../../schema/expressions/evaluator.js';
import { type Expression, parseText } from '../../../schema/expressions/expression.js';
import { follow } from '../../../schema/expressions/paths.js';
import type { Shape } from '../../../schema/shape.js';
import { isContainer } from '../../../schema/values.js';

/** Gives a copy of a step's input, as it was filled from `scope`. */
export type OmitMissing = (value: Json, shape: Shape, scope: JsonObject) => Json;

/** An expression gives null for a path that leads nowhere. In an update, that null would erase the field. */
export function compileOmitMissing(written: Json, evaluator: Evaluator): OmitMissing {
  if (!isContainer(written)) return (value) => value;
  const members = new Map(
    Object.entries(written).map(([key, inner]) => [
      key,
      { omit: compileOmitMissing(inner, evaluator), holes: holesIn(inner) },
    ]),
  );
  return (value, shape, scope) => {
    const within = (inner: Json, key: string | number): Json =>
      members.get(String(key))?.omit(inner, shape.child(key), scope) ?? inner;
    if (!isContainer(value)) return value;
    if (Array.isArray(value)) return value.map(within);
    const evaluate = (node: Expression): Json => evaluator.evaluate(node, scope);
    const isMissing = (key: string): boolean =>
      members.get(key)?.holes.some((hole) => evaluate(hole) === null && findsNothing(hole, evaluate)) ?? false;
    const given = Object.entries(value).filter(
      ([key, inner]) => inner !== null || shape.required.has(key) || !isMissing(key),
    );
    return Object.fromEntries(given.map(([key, inner]) => [key, within(inner, key)]));
  };
}

/** Of an expression that gave null: whether that stands for no value, and not for a null that was given or written. */
function findsNothing(node: Expression, evaluate: (node: Expression) => Json): boolean {
  switch (node.type) {
    case 'Field':
    case 'Index':
      return follow(node, evaluate({ type: 'Current' })) === undefined;
    case 'Subexpression':
    case 'IndexExpression':
    case 'Pipe':
      return findsNothing(node.right, (right) => evaluate({ type: 'Pipe', left: node.left, right }));
    case 'OrExpression':
      return findsNothing(node.right, evaluate);
    case 'AndExpression':
      return findsNothing(evaluate(node.left) === null ? node.left : node.right, evaluate);
    case 'Ternary':
      return findsNothing(isTruthy(evaluate(node.condition)) ? node.trueExpr : node.falseExpr, evaluate);
    case 'Function':
      return node.name !== 'not_null' || node.children.every((child) => findsNothing(child, evaluate));
    default:
      return /Projection|Flatten/.test(node.type);
  }
}

function holesIn(written: Json): Expression[] {
  if (typeof written !== 'string') return [];
  return parseText(written).flatMap((piece) => (typeof piece === 'string' ? [] : [piece.expression]));
}
