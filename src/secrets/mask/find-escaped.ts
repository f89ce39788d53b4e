import { MIN_LENGTH } from '../value.js';
import { beforeUnescaping, ESCAPINGS, unescaped } from './escapes.js';
import { addSpan, type Finder, type Span } from './finder.js';
import { beforeJoining, joinLines } from './line-breaks.js';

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
  return merged(found);
}

/** As `findEscaped`, and also where the words of `wrapped` are broken into lines. */
export function findAcrossLines(finder: Finder, wrapped: Finder, text: string, escapings = ESCAPINGS): Span[] {
  const whole = findEscaped(finder, text, escapings);
  const joined = joinLines(text);
  if (joined.length === text.length) return whole;
  return merged([...whole, ...beforeJoining(text, findEscaped(wrapped, joined, escapings))]);
}

function merged(found: Span[]): Span[] {
  if (found.length < 2) return found;
  const spans: Span[] = [];
  for (const [start, end] of found.sort((a, b) => a[1] - b[1])) addSpan(spans, start, end);
  return spans;
}
