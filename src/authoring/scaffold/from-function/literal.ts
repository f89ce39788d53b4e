import type { Json, JsonObject } from '../../../core/json.js';
import { type parse, parseExpression } from '../../../vendor/babel.js';

export type Statement = ReturnType<typeof parse>['program']['body'][number];
export type Expression = Extract<Statement, { type: 'ExpressionStatement' }>['expression'];

/** The value of source text that is a plain literal. Nothing is evaluated. */
export function literalIn(text: string): Json | undefined {
  return literalOf(expressionIn(text));
}

export function expressionIn(text: string): Expression | undefined {
  try {
    return parseExpression(text, { allowAwaitOutsideFunction: true });
  } catch {
    return undefined;
  }
}

export function literalOf(given: { type: string } | null | undefined): Json | undefined {
  const node = given as Expression | null | undefined;
  switch (node?.type) {
    case 'StringLiteral':
    case 'NumericLiteral':
    case 'BooleanLiteral':
      return node.value;
    case 'NullLiteral':
      return null;
    case 'TemplateLiteral':
      return node.expressions.length === 0 ? (node.quasis[0]?.value.cooked ?? undefined) : undefined;
    case 'UnaryExpression':
      return node.operator === '-' && node.argument.type === 'NumericLiteral' ? -node.argument.value : undefined;
    case 'ArrayExpression': {
      const items = node.elements.map(literalOf);
      return items.includes(undefined) ? undefined : (items as Json[]);
    }
    case 'ObjectExpression': {
      const entries = node.properties.map((field) =>
        field.type === 'ObjectProperty' && !field.computed ? [keyOf(field.key), literalOf(field.value)] : [undefined],
      );
      return entries.flat().includes(undefined) ? undefined : (Object.fromEntries(entries) as JsonObject);
    }
    default:
      return undefined;
  }
}

export function keyOf(node: { type: string; name?: unknown; value?: unknown }): string | undefined {
  const key = node.type === 'Identifier' ? node.name : node.value;
  return typeof key === 'string' || typeof key === 'number' ? String(key) : undefined;
}
