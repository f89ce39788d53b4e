import type { LineCounter, YAMLError } from 'yaml';

const PROSE = /^(\s*(?:- +)?)(description|name|title|owner|request):[ \t]+([^\s|>].*)$/;
const QUOTED = /^("([^"\\]|\\.)*|'([^']|'')*)$/;
const KEY = /^\s*(- +)?[\w$-]+:(\s|$)/;

/** Text copied from a web page has no-break spaces, which YAML would read as part of a key or value. */
export function plainSpaces(text: string): string {
  return text.replace(/^[ \u00A0]*(?:-[ \u00A0]+)?(?:[\w$-]+:[ \u00A0]+)?/gm, (lead) => lead.replaceAll('\u00A0', ' '));
}

/** The fix for a line whose fault the parser's own words would not reveal. */
export function hintFor(row: string): string | undefined {
  if (row.startsWith('```')) return 'Remove the Markdown fence around the text.';
  if (/^\s*[\w-]+\uFF1A/.test(row)) return 'Replace the full-width colon after the key with ": ".';
  if (/^\s*[\w-]+:[^\s/]/.test(row)) return 'Put a space after the colon.';
  return /^[^[{]*[[{].*\$\{/.test(row) ? 'Inside brackets, put ${NAME} in quotes.' : undefined;
}

/** Rewrites what YAML refuses but has only one reading. Every line keeps its number. */
export function mendTyping(text: string, errors: readonly YAMLError[], lines: LineCounter): string {
  if (/^\t/m.test(text) && !/^\t* +\S/m.test(text)) return text.replace(/^\t+/gm, (tabs) => '  '.repeat(tabs.length));
  const rows = text.split('\n');
  for (const row of new Set(errors.map(({ pos }) => lines.linePos(pos[0]).line - 1))) quoteProse(rows, row);
  return rows.join('\n');
}

function quoteProse(rows: string[], row: number): void {
  const [, lead = '', key, value] = PROSE.exec(rows[row] ?? '') ?? [];
  // A quote that is never closed may have been meant to end anywhere.
  if (value === undefined || QUOTED.test(value)) return;
  let end = row + 1;
  while ((rows[end] ?? '').search(/\S/) > lead.length) end++;
  const rest = rows.slice(row + 1, end);
  // An indented `key: value` below it may be more prose or a misplaced key.
  if (rest.some((line) => KEY.test(line))) return;
  rows.fill('', row + 1, end);
  rows[row] = `${lead}${key}: ${JSON.stringify([value, ...rest].map((line) => line.trim()).join(' '))}`;
}
