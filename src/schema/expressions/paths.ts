import { isObject } from '../../core/json.js';
import type { Expression } from './expression.js';

/** Whether it is a plain path, such as `input.rows[0].due`. */
export function isPath(node: Expression): boolean {
  if (node.type === 'Subexpression' || node.type === 'IndexExpression') return isPath(node.left) && isPath(node.right);
  return node.type === 'Field' || node.type === 'Index';
}

/** What a plain path leads to. Unlike an evaluator, it tells a missing value from a null. */
export function follow(node: Expression, value: unknown): unknown {
  if (node.type === 'Subexpression' || node.type === 'IndexExpression')
    return follow(node.right, follow(node.left, value));
  if (node.type === 'Index') return Array.isArray(value) ? value.at(node.value) : undefined;
  return node.type === 'Field' && isObject(value) && Object.hasOwn(value, node.name) ? value[node.name] : undefined;
}
