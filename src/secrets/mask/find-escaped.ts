import { MIN_LENGTH } from '../value.js';
import { beforeUnescaping, ESCAPINGS, unescaped } from './escapes.js';
import { addSpan, type Finder, type Span } from './finder.js';

/** A URL inside JSON has two. */
export const ESCAPE_LAYERS = 2;

/** Where a finder's words lie in a text, as they are or escaped. In order and apart. */
export function findEscaped(finder: Finder, text: string, escapings = ESCAPINGS, layers = ESCAPE_LAYERS): Span[] {
  let found = finder.find(text);
  if (layers === 0) return found;
  for (const escaping of escapings) {
    const inner = unescaped(text, escaping);
    if (inner.length === text.length || inner.length < MIN_LENGTH) continue;
    const hidden = findEscaped(finder, inner, escapings, layers - 1);
    if (hidden.length > 0) found = found.concat(beforeUnescaping(text, escaping, hidden));
  }
  if (found.length < 2) return found;
  const spans: Span[] = [];
  for (const [start, end] of found.sort((a, b) => a[1] - b[1])) addSpan(spans, start, end);
  return spans;
}
