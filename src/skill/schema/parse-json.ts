/** The most that `limits.depth` may be set to. */
export const HIGHEST_DEPTH = 1000;
/** With room for the message around a value. */
const CUT_DEPTH = HIGHEST_DEPTH + 100;
/** A shorter text is cheap to parse, however it nests. */
const LONG_TEXT = 1024 * 1024;

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN = 0x5b;
const CLOSE = 0x5d;
/** Turns a brace into its bracket. */
const AS_BRACKET = ~0x20;

/**
 * As `JSON.parse`, for a value whose depth is checked next. What lies deeper than any limit is left out unread, since
 * 16 MiB of brackets would take seconds and half a gigabyte to build. The value is still too deep, and so is refused.
 */
export function parseJson(text: string): unknown {
  return JSON.parse(text.length < LONG_TEXT ? text : cutShort(text));
}

function cutShort(text: string): string {
  let kept = '';
  let from = 0;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if ((code & AS_BRACKET) === OPEN) {
      if (++depth === CUT_DEPTH) kept += text.slice(from, at + 1);
    } else if ((code & AS_BRACKET) === CLOSE && depth-- === CUT_DEPTH) from = at;
  }
  return depth >= CUT_DEPTH ? kept : kept + text.slice(from);
}

function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}
