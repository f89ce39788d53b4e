import { parse } from '../../vendor/babel.js';

interface Node {
  type: string;
  start: number;
  end: number;
  loc: { start: { line: number } };
  [key: string]: unknown;
}

export interface Instrumented {
  code: string;
  /** The line of each counter, by its number. */
  lines: number[];
}

const HIT = '__skillyardHit';
const COUNTED = /^(?!Block|Empty|Labeled)\w+Statement$|^VariableDeclaration$/;
const BRANCHES = new Set(['consequent', 'alternate', 'body']);

/**
 * Puts a counter before each statement, moving nothing to another line. A counter prints its number once, after `mark`:
 * unlike V8's own coverage, that survives a crash or a timeout, and needs no inspector inside the sandbox.
 * Throws where the file cannot be parsed.
 */
export function instrument(file: string, text: string, mark: string): Instrumented {
  const { program } = parse(text, {
    sourceType: 'unambiguous',
    allowReturnOutsideFunction: true,
    errorRecovery: true,
    attachComment: false,
    plugins: file.endsWith('ts') ? ['typescript', 'decorators-legacy'] : [],
  });
  const lines: number[] = [];
  const edits: { at: number; text: string; closes: boolean }[] = [];

  const visit = (node: Node, parent: Node, key: string, listed: boolean): void => {
    if (node.declare) return;
    const wrapping = wrappingOf(node, parent, key, listed);
    if (wrapping) {
      const text = wrapping[0].replace('#', `${HIT}(${lines.push(node.loc.start.line) - 1})`);
      edits.push({ at: node.start, text, closes: false });
    }
    for (const [name, value] of Object.entries(node)) {
      for (const child of [value].flat()) if (isNode(child)) visit(child, node, name, Array.isArray(value));
    }
    if (wrapping) edits.push({ at: node.end, text: wrapping[1], closes: true });
  };
  for (const statement of program.body) visit(statement as unknown as Node, program as unknown as Node, 'body', true);

  edits.sort((a, b) => a.at - b.at || Number(b.closes) - Number(a.closes));
  const pieces = edits.map(({ at, text: added }, index) => text.slice(edits[index - 1]?.at ?? 0, at) + added);
  return { code: pieces.join('') + text.slice(edits.at(-1)?.at ?? 0) + counter(mark), lines };
}

/** What goes before and after a node that is counted, with `#` for the counter. */
function wrappingOf(node: Node, parent: Node, key: string, listed: boolean): [string, string] | undefined {
  if (parent.type === 'ArrowFunctionExpression' && key === 'body' && node.type !== 'BlockStatement')
    return ['(#,', ')'];
  const { declaration } = node;
  const statement = node.type.startsWith('Export') && isNode(declaration) ? declaration : node;
  if (!COUNTED.test(statement.type) || statement.declare || !BRANCHES.has(key)) return undefined;
  if (listed) return [';#;', ''];
  // Braces would separate a loop from its label.
  return parent.type === 'LabeledStatement' ? undefined : ['{#;', '}'];
}

function isNode(value: unknown): value is Node {
  return typeof (value as Node | null)?.type === 'string' && typeof (value as Node).start === 'number';
}

/** A declaration, so that it is hoisted. The batch leaves before the call's reply, whose turn comes later. */
function counter(mark: string): string {
  return `
;function ${HIT}(id) {
  const seen = (${HIT}.seen ??= []);
  if (seen[id]) return;
  seen[id] = true;
  const batch = (${HIT}.batch ??= []);
  if (batch.push(id) === 1) globalThis.queueMicrotask(() => {
    while (batch.length > 0) globalThis.console.debug(${JSON.stringify(mark)} + batch.splice(0, 500).join(' '));
  });
}
`;
}
