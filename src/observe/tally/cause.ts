const CAUSE_CHARS = 200;

const FOLDS: [RegExp, string][] = [
  [/(?<![\p{L}\d])(["'`])[^"'`]*\1(?![\p{L}\d])|“[^“”]*”/gu, '<text>'],
  [/(?<![\w.+-])[\w.+-]+@[a-z][\w-]*\.[\w.-]*\w/gi, '<email>'],
  [/(https?:\/\/[^\s/]+\/)\S+/g, '$1…'],
  [/\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/gi, '<id>'],
  // A word that mixes letters and digits, unless it is a number with its unit.
  [/\b(?!\d+(?:ms|s|[kmg]i?b)?\b)(?=[a-z_]*\d)\w{6,}/gi, '<id>'],
  [/\d+(?:[.,:-]\d+)*/g, '<n>'],
  [/\s+/g, ' '],
];

/** An error message without the parts that differ from call to call. */
export function foldMessage(message: string): string {
  return FOLDS.reduce((text, [pattern, mark]) => text.replace(pattern, mark), message)
    .slice(0, CAUSE_CHARS)
    .replace(/\p{Cs}|\p{Cc}/gu, '')
    .trim();
}
