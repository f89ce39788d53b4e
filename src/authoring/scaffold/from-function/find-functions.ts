import type { Block } from 'comment-parser';
import { type Expression, keyOf, type Statement } from './literal.js';
import { docOf } from './type-schema.js';

type FunctionNode =
  | Extract<Statement, { type: 'FunctionDeclaration' }>
  | Extract<Expression, { type: 'FunctionExpression' | 'ArrowFunctionExpression' }>;

export interface FoundFunction {
  /** Its name in the file, or `default` where it has none. */
  name: string;
  /** The export that holds it, where the file itself has no name for it. */
  exported?: string;
  node: FunctionNode;
  doc: Block | undefined;
}

/** The functions at the top level of a file, whether declared, assigned or exported. */
export function findFunctions(statements: Statement[], source: string): FoundFunction[] {
  return statements.flatMap((statement): FoundFunction[] => {
    const found = (node: { type: string } | null | undefined, name: string, exported?: string): FoundFunction[] =>
      isFunction(node) ? [{ name, exported, node, doc: docOf(statement) }] : [];
    const own = (node: { type: string }): string => (isFunction(node) && 'id' in node && node.id?.name) || 'default';
    if (statement.type === 'ExportDefaultDeclaration') {
      return found(statement.declaration, own(statement.declaration), 'default');
    }
    const isExport = statement.type === 'ExportNamedDeclaration';
    const node = isExport ? statement.declaration : statement;
    if (node?.type === 'FunctionDeclaration') return found(node, own(node), isExport ? own(node) : undefined);
    if (node?.type === 'VariableDeclaration') {
      return node.declarations.flatMap(({ id, init }) =>
        id.type === 'Identifier' ? found(init, id.name, isExport ? id.name : undefined) : [],
      );
    }
    if (node?.type !== 'ExpressionStatement' || node.expression.type !== 'AssignmentExpression') return [];
    const { left, right } = node.expression;
    const target = source.slice(left.start ?? 0, left.end ?? 0);
    if (target === 'module.exports') return found(right, own(right), 'default');
    const name = left.type === 'MemberExpression' && /^(module\.)?exports\.\w+$/.test(target) && keyOf(left.property);
    return name ? found(right, name, name) : [];
  });
}

function isFunction(node: { type: string } | null | undefined): node is FunctionNode {
  return ['FunctionDeclaration', 'FunctionExpression', 'ArrowFunctionExpression'].includes(node?.type ?? '');
}
