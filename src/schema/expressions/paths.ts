import { isObject } from '../../core/json.js';
import type { Expression } from './expression.js';

/** What a path such as `input.rows[0].due` leads to. Unlike an evaluator, it tells a missing value from a null. */
export function follow(node: Expression, value: unknown): unknown {
  if (node.type === 'Subexpression' || node.type === 'IndexExpression')
    return follow(node.right, follow(node.left, value));
  if (node.type === 'Index') return Array.isArray(value) ? value.at(node.value) : undefined;
  return node.type === 'Field' && isObject(value) && Object.hasOwn(value, node.name) ? value[node.name] : undefined;
}
