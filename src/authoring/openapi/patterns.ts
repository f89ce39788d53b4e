const ANCHORS = new Map([
  ['\\A', '^'],
  ['\\Z', '$'],
  ['\\z', '$'],
  ['(?P<', '(?<'],
]);
/** JavaScript reads each of these without complaint, as something else: other escapes, POSIX classes, `&&` in a class. */
const FOREIGN = /^\\[aceg-jlmoqyCE-OQRT-VXY]$|^\\[xu]\{$|^\[:\^?[a-z]+:\]$|^&&\[$/;
const TOKEN = /\\[xu]\{|\\.|\(\?P<|\[:\^?[a-z]+:\]|&&\[/gs;

/** A pattern in JavaScript's dialect. Undefined where it has no sure meaning there: the server checks it anyway. */
export function translatePattern(written: string): string | undefined {
  // Some generators write a pattern as a literal, between slashes.
  const [, inner, flags] = /^\/(\^.*|\\A.*|.*\$)\/([a-z]*)$/s.exec(written) ?? [];
  if (flags && /[^gu]/.test(flags)) return undefined;
  let foreign = false;
  const pattern = (inner ?? written).replace(TOKEN, (token) => {
    foreign ||= FOREIGN.test(token);
    return ANCHORS.get(token) ?? token;
  });
  try {
    // Without the flag, a property such as Java's \p{Alnum} would pass for plain letters.
    for (const [property] of pattern.matchAll(/\\[pP](\{[^}]*\}|.)/g)) RegExp(property, 'u');
    RegExp(pattern);
    return foreign ? undefined : pattern;
  } catch {
    return undefined;
  }
}
