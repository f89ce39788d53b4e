import type { Json } from '../../../core/json.js';
import { isContainer } from '../../../schema/values.js';
import type { BoundedText } from './bounded-text.js';

const MAX_INLINE_ITEMS = 12;
const MAX_INLINE_CHARS = 30;
const NOTHING = '(none)';

/** Writes a value as an outline: `key: value` lines, and numbered records. `indent` starts every line but the first. */
export function writeReadable(out: BoundedText, value: Json, indent = ''): void {
  const short = inline(value);
  if (short !== undefined) return writeLines(out, short, indent);
  const entries = Array.isArray(value) ? value.entries() : Object.entries(value as object);
  const numbered = Array.isArray(value) && value.some(isContainer);
  let lead = '';
  for (const [key, item] of entries as Iterable<[string | number, Json]>) {
    if (out.full) return;
    out.add(lead);
    lead = `\n${indent}`;
    if (typeof key === 'number') {
      const marker = numbered ? `${key + 1}. ` : '- ';
      out.add(marker);
      writeReadable(out, item, indent + ' '.repeat(marker.length));
    } else {
      writeLines(out, key, `${indent}  `);
      out.add(inline(item)?.includes('\n') === false ? ': ' : `:\n${indent}  `);
      writeReadable(out, item, `${indent}  `);
    }
  }
}

/** Indented, so that a value's second line cannot pass for another field. */
function writeLines(out: BoundedText, text: string, indent: string): void {
  for (let at = 0; !out.full; ) {
    const end = text.indexOf('\n', at) + 1;
    out.add(text.slice(at, end || undefined));
    if (end === 0) return;
    out.add(indent);
    at = end;
  }
}

function inline(value: Json): string | undefined {
  if (value === null || value === '') return NOTHING;
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  if (!isContainer(value)) return String(value);
  if (!Array.isArray(value)) return Object.keys(value).length === 0 ? NOTHING : undefined;
  const plain = (item: Json): boolean =>
    typeof item === 'string' ? item.length <= MAX_INLINE_CHARS && !/[,\n]/.test(item) : !isContainer(item);
  return value.length <= MAX_INLINE_ITEMS && value.every(plain) ? value.map(inline).join(', ') || NOTHING : undefined;
}
