import { clip } from '../../schema/values.js';

const CAUSE_CHARS = 200;

/** The first form is a key of JSON, which stays. It is matched so that its closing quote opens nothing. */
const QUOTED = /(?<=[{,] ?)("[a-z_]{1,30}"):|(?<![\p{L}\d])(["'`])(?:\\.|[^"'`\\])*\2(?![\p{L}\d])|“[^“”]*”/giu;

/** Skillyard's own messages name a step or a skill so. Those names tell causes apart. */
const NAMED = /((?<=\b(?:[Ss]tep|[Ii]ts call to|[Ii]ts fallback) )"[\w.:@^~-]{1,80}(?:\[\d+\])?")/;

const FOLDS: [RegExp, string][] = [
  [/(?<![\w.+-])[\w.+-]+@[a-z][\w-]*\.[\w.-]*\w/gi, '<email>'],
  [/(https?:\/\/[^\s/]+\/)\S+/g, '$1…'],
  [/\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/gi, '<id>'],
  // A word that mixes letters and digits, unless it is a number with its unit.
  [/\b(?!\d+(?:ms|s|[kmg]i?b)?\b)(?=[a-z_]*\d)\w{6,}/gi, '<id>'],
  [/\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?\b/g, '<address>'],
  // An HTTP status stays.
  [/(?<!\d)(?!(?<=answered )\d{3}\b)\d+(?:[.,:-]\d+)*/g, '<n>'],
  [/\s+/g, ' '],
];

/** An error message without the parts that differ from call to call. */
export function foldMessage(message: string): string {
  const folded = message
    .split(NAMED)
    // The items of one `for_each` step share a cause.
    .map((part, at) => (at % 2 === 1 ? part.replace(/\[\d+\]/, '') : foldValues(part)))
    .join('');
  return clip(folded, CAUSE_CHARS)
    .replace(/\p{Cs}|\p{Cc}/gu, '')
    .trim();
}

function foldValues(part: string): string {
  const unquoted = part.replace(QUOTED, (whole, key: string | undefined) => (key ? whole : '<text>'));
  return FOLDS.reduce((text, [pattern, mark]) => text.replace(pattern, mark), unquoted);
}
