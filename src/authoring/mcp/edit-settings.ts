import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isCollection, isScalar, parseDocument } from 'yaml';
import { invalidInput, messageOf } from '../../core/errors.js';
import type { Json } from '../../core/json.js';

const FILE = 'skillyard.yaml';

export type Edit = [path: string[], value: Json];

/** Works out skillyard.yaml with these values set and its comments kept. Gives the function that saves it. */
export function editSettings(dir: string, edits: Edit[]): () => void {
  if (edits.length === 0) return () => {};
  const file = join(dir, FILE);
  const before = existsSync(file) ? readFileSync(file, 'utf8') : '';
  const document = parseDocument(before.replace(/^\ufeff/, '').replaceAll('\r\n', '\n'));
  let text: string;
  try {
    for (const [path, value] of edits) {
      for (let depth = 0; depth < path.length; depth++) {
        const node = document.getIn(path.slice(0, depth), true);
        // A key with nothing under it holds null, and an empty map is written "{}".
        if (isCollection(node) && node.items.length === 0) node.flow = false;
        if (!isScalar(node) || node.value !== null) continue;
        if (depth === 0) document.contents = null;
        else
          document.setIn(path.slice(0, depth), Object.assign(document.createNode({}), { commentBefore: node.comment }));
      }
      document.setIn(path, document.createNode(value, { flow: path.at(-1) === 'folders' }));
    }
    text = document.toString({ lineWidth: 0, flowCollectionPadding: true });
  } catch (error) {
    throw invalidInput(`${FILE} cannot be extended: ${messageOf(error)}. Write that part out, without an alias.`);
  }
  if (before.includes('\r\n')) text = text.replaceAll('\n', '\r\n');
  // In place, so that the file keeps its owner and mode.
  return text === before ? () => {} : () => writeFileSync(file, text);
}

/** In the settings, `${` would otherwise name a variable. */
export function literally(text: string): string {
  return text.replaceAll('${', () => '$${');
}
