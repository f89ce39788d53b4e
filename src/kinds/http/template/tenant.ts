import { SkillError } from '../../../core/errors.js';
import { type Expression, parseText } from '../../../schema/expressions/expression.js';
import { isContainer } from '../../../schema/values.js';
import type { HttpTemplate } from './template.js';

/** Whether the request holds an expression that reads the caller's tenant, and does not provide for its absence. */
export function needsTenant({ segments, query, headers, cookies, basicAuth, body }: HttpTemplate): boolean {
  const values = segments.flat().filter((part) => typeof part !== 'string');
  const written = [[...values, ...query, ...headers, ...cookies].map(({ value }) => value), basicAuth, body?.value];
  return expressionsIn(written).some((expression) => {
    const reads = [...readsOfTenant(expression, true, false)];
    return reads.length > 0 && !reads.includes('tested');
  });
}

export function noTenant(skillId: string): SkillError {
  return new SkillError(
    'FORBIDDEN',
    `"${skillId}" sends its caller's tenant, and this caller has none, so nothing was sent. Call it as a user of a tenant. If the API is safe to call without one, write \${caller.tenant || \`null\`} in skill.yaml.`,
    { details: { cause: 'no_tenant' } },
  );
}

function expressionsIn(written: unknown): Expression[] {
  if (typeof written === 'string')
    return parseText(written).flatMap((piece) => (typeof piece === 'string' ? [] : [piece.expression]));
  return isContainer(written) ? Object.values(written).flatMap(expressionsIn) : [];
}

/** `atRoot` is false where a name is a field of some other value, as in a filter. */
function* readsOfTenant(node: Expression, atRoot: boolean, tested: boolean): Generator<'tested' | 'used'> {
  const path = pathOf(node);
  if (path) {
    const [name, field] = path[0] === '$' ? path.slice(1) : atRoot ? path : [];
    // The whole of `caller` holds the tenant too, and is there without one.
    if (name === 'caller' && field !== 'id') yield tested && field ? 'tested' : 'used';
    return;
  }
  const descends = /Subexpression|IndexExpression|Pipe|Projection|ExpressionReference/.test(node.type);
  for (const [key, member] of Object.entries(node.type === 'Literal' ? {} : node)) {
    for (const child of [member].flat().filter(isContainer) as unknown as Expression[])
      yield* readsOfTenant(child, atRoot && (!descends || key === 'left'), isTestedBy(node, child));
  }
}

function isTestedBy(node: Expression, child: Expression): boolean {
  if (node.type === 'OrExpression' || node.type === 'AndExpression') return node.left === child;
  if (node.type === 'Ternary') return node.condition === child;
  if (node.type === 'Function') return node.name === 'not_null' && node.children.at(-1) !== child;
  if (node.type === 'Comparator')
    return [node.left, node.right].some((side) => side.type === 'Literal' && side.value === null);
  return node.type === 'NotExpression';
}

function pathOf(node: Expression): string[] | undefined {
  if (node.type === 'Field') return [node.name];
  if (node.type === 'Root') return ['$'];
  if (node.type === 'Current') return [];
  if (node.type !== 'Subexpression') return undefined;
  const [left, right] = [pathOf(node.left), pathOf(node.right)];
  return left && right && [...left, ...right];
}
