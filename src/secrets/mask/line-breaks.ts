import type { Span } from './finder.js';

// MIME and PEM break Base64 into lines. In JSON, a URL or XML the breaks are escaped, and in YAML the lines are indented.

const RETURN = String.raw`(?:\r|\\{1,2}r|%(?:25)?0d|&#(?:13|x0?d);)`;
const FEED = String.raw`(?:\n|\\{1,2}n|%(?:25)?0a|&#(?:10|x0?a);)`;
const BREAK = String.raw`(?:${RETURN}${FEED}?|${FEED})(?:[ \t]|\\t){0,32}`;
const MAX_BREAK = 80;
const EVERY_BREAK = new RegExp(BREAK, 'gi');
const FIRST_BREAK = new RegExp(`^${BREAK}`, 'i');
const LAST_BREAK = new RegExp(`${BREAK}$`, 'i');

export function joinLines(text: string): string {
  return text.replace(EVERY_BREAK, '');
}

/** Where spans of the joined text lie in `text`. They are in order and apart. */
export function beforeJoining(text: string, spans: Span[]): Span[] {
  const breaks = text.matchAll(EVERY_BREAK);
  let next = spans.length > 0 ? breaks.next().value : undefined;
  let removed = 0;
  const place = (index: number): number => {
    for (; next && next.index <= index + removed; next = breaks.next().value) removed += next[0].length;
    return index + removed;
  };
  return spans.map(([start, end]) => [place(start), place(end - 1) + 1]);
}

/** Breaks `text` into lines where `model` is broken. */
export function brokenLike(model: string, text: string): string {
  let broken = '';
  let [from, removed] = [0, 0];
  for (const { 0: lineBreak, index } of model.matchAll(EVERY_BREAK)) {
    broken += text.slice(from, index - removed) + lineBreak;
    from = index - removed;
    removed += lineBreak.length;
  }
  return broken + text.slice(from);
}

/** The length of the break that starts at `at`, or 0. */
export function breakAfter(text: string, at: number): number {
  return FIRST_BREAK.exec(text.slice(at, at + MAX_BREAK))?.[0].length ?? 0;
}

/** The length of the break that ends at `at`, or 0. */
export function breakBefore(text: string, at: number): number {
  return LAST_BREAK.exec(text.slice(Math.max(at - MAX_BREAK, 0), at))?.[0].length ?? 0;
}
