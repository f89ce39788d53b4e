import { type Document, isCollection, isMap, isNode, isPair, type Node, parseDocument, stringify } from 'yaml';
import type { Json } from '../../../core/json.js';
import type { Edit } from './tighten.js';

/**
 * Adds keys and items by inserting text, so that every comment and every other line stays as it was typed.
 * It skips what lies in or behind an anchor, since other places share that.
 */
export function spliceYaml(text: string, edits: Edit[]): string {
  const document = parseDocument(text);
  const insertions = edits.flatMap((edit, order) => {
    const insertion = insertionFor(text, document, edit, isFirstIn(edits, order));
    return insertion ? [{ ...insertion, depth: edit.path.length, order }] : [];
  });
  // At one offset, an inner collection is finished before the one around it goes on.
  insertions.sort((a, b) => a.at - b.at || b.depth - a.depth || a.order - b.order);
  const pieces = insertions.map(({ at, added }, index) => text.slice(insertions[index - 1]?.at ?? 0, at) + added);
  return pieces.join('') + text.slice(insertions.at(-1)?.at ?? 0);
}

function insertionFor(
  text: string,
  document: Document,
  { path, value }: Edit,
  first: boolean,
): { at: number; added: string } | undefined {
  const chain = path.map((_, length) => document.getIn(path.slice(0, length), true));
  const parent = chain.at(-1);
  if (!isCollection(parent) || chain.some((node) => !isCollection(node) || node.anchor || node.has('<<')))
    return undefined;
  const entry = isMap(parent) ? { [String(path.at(-1))]: value } : [value];
  const [start = 0] = parent.range ?? [];
  if (parent.flow) {
    const inline = stringify(entry, { collectionStyle: 'flow', lineWidth: 0, doubleQuotedAsJSON: true })
      .trim()
      .slice(1, -1)
      .trim();
    if (parent.items.length === 0) return { at: start + 1, added: first ? inline : `, ${inline}` };
    return { at: endOf(lastOf(parent)), added: `, ${inline}` };
  }
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const column = text.slice(text.lastIndexOf('\n', start) + 1, start).replace('\ufeff', '').length;
  const lineEnd = /\r?\n|$/g;
  lineEnd.lastIndex = text.slice(0, endOf(parent)).trimEnd().length;
  const added = blockOf(entry).map((line) => newline + ' '.repeat(column) + line);
  return { at: lineEnd.exec(text)?.index ?? text.length, added: added.join('') };
}

function isFirstIn(edits: Edit[], index: number): boolean {
  const parentOf = (at: number): string => JSON.stringify(edits[at]?.path.slice(0, -1));
  return parentOf(index) !== parentOf(index - 1);
}

/** A block collection's own range may take in the comments that follow it. */
function endOf(node: Node): number {
  return isCollection(node) && !node.flow ? endOf(lastOf(node)) : (node.range?.[1] ?? 0);
}

function lastOf({ items }: { items: unknown[] }): Node {
  const last = items.at(-1);
  return (isPair(last) ? (isNode(last.value) ? last.value : last.key) : last) as Node;
}

function blockOf(entry: Json): string[] {
  return stringify(entry, { lineWidth: 0, aliasDuplicateObjects: false }).trimEnd().split('\n');
}
