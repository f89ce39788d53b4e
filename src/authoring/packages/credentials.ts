import type { Files } from '../../build/source.js';
import type { Problem } from '../../core/problem.js';

/** Marks a line on which something that looks like a credential is not one. */
export const NOT_A_SECRET = 'skillyard:not-a-secret';

/** Every repeat is bounded, so a scan takes linear time. A `value` group is judged further. */
const SHAPES: [what: string, shape: RegExp, judge?: (value: string) => boolean][] = [
  [
    'a private key',
    /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[\s"'`,+]|\\[nr]){0,40}(?:[\w+/]{32}|Proc-Type|Version:)/g,
  ],
  ['an AWS access key', /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g],
  ['a GitHub token', /\b(?:gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{40})/g],
  ['a GitLab token', /\bglpat-[\w-]{20}/g],
  ['an npm or PyPI token', /\b(?:npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{40})/g],
  ['a Slack token or webhook', /\bxox[abeprs]-\d[\w-]{16}|hooks\.slack\.com\/services\/T\w{6,14}\/B\w{6,14}\/\w{20}/g],
  ['a Stripe key', /\b[rs]k_live_[A-Za-z0-9]{16}/g],
  ['a Google API key', /\bAIza[\w-]{35}/g],
  ['a signed token (JWT)', /(?<![\w-])eyJ[\w-]{10,500}\.eyJ[\w-]{10,4000}\.[\w-]{20}/g],
  ['an API key', /(?<![\w-])(?:sk-|hf_)(?<value>[\w-]{24,200})/g, looksRandom],
  ['a password in a URL', /:\/\/[^\s/:@"'`]{0,100}:(?<value>[^\s/@"'`]{4,200})@/g, isLiteral],
  ['a token in a header', /\b(?:Bearer|Basic) (?<value>[\w+/.=-]{20,200})/g, looksRandom],
  [
    'a key or password',
    /(?:secret|passw(?:or)?d|(?<!page.?|next.?|sync.?)token|(?:api|access|private|secret)[_-]?key)["']?[ \t]{0,8}[:=][ \t]{0,8}(?:["'`](?<value>[^\s"'`]{12,200})["'`]|(?<bare>[\w+/=-]{16,200})(?=[ \t]{0,8}(?:\r?$|[#&])))/gim,
    looksRandom,
  ],
];
const KEY_STORE = /\.(p12|pfx|jks|keystore)$/i;
const PLACEHOLDER =
  /[$%]?[{<(]|^[$%]|\*\*|\.\.\.|xxx|example|your|dummy|fake|changeme|placeholder|^(pass(word|wd)?|secret|token|test)$/i;
const MAX_FOUND = 20;

/** Names each place, and never the value. It catches accidents, not someone who means to hide a key. */
export function findCredentials(files: Files): Problem[] {
  const found: Problem[] = [];
  for (const [file, bytes] of files) {
    if (KEY_STORE.test(file)) found.push({ severity: 'error', file, message: 'This looks like a store of keys.' });
    // Dropping zero bytes uncovers ASCII in UTF-16.
    const text = bytes.toString('latin1').replaceAll('\0', '');
    const lines = new Map<number, string>();
    for (const [what, shape, judge] of SHAPES) {
      for (const [line, { groups }] of matchesByLine(text, shape)) {
        if (!lines.has(line) && (judge?.(groups?.value ?? groups?.bare ?? '') ?? true)) lines.set(line, what);
      }
    }
    for (const [line, what] of [...lines].sort(([a], [b]) => a - b).slice(0, MAX_FOUND)) {
      found.push({ severity: 'error', file, line, message: `This looks like ${what}.` });
    }
  }
  return found.slice(0, MAX_FOUND);
}

function* matchesByLine(text: string, shape: RegExp): Generator<[number, RegExpExecArray]> {
  let line = 0;
  let end = -1;
  let excused = false;
  for (const match of text.matchAll(shape)) {
    while (end < match.index) {
      const start = end + 1;
      end = text.indexOf('\n', start);
      if (end === -1) end = text.length;
      line++;
      excused = end >= match.index && text.slice(start, end).includes(NOT_A_SECRET);
    }
    if (!excused) yield [line, match];
  }
}

function isLiteral(value: string): boolean {
  return !PLACEHOLDER.test(value);
}

/** Names and words seldom switch between letters and digits; generated values do so often. */
function looksRandom(value: string): boolean {
  const switches = value.match(/[a-z](?=\d)|\d(?=[a-z])/gi)?.length ?? 0;
  return isLiteral(value) && !value.includes('://') && switches >= 3 && new Set(value).size >= 9;
}
