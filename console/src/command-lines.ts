import { exactJson } from './exact-text.js';

/** One word for a POSIX shell. */
export function quote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** It names a variable for the token, so that a copied line never carries one. */
export function curlLine(base: string, ref: string, input: unknown, needsToken: boolean): string {
  return [
    `curl ${quote(new URL(`v1/skills/${encodeURIComponent(ref).replace('%40', '@')}/call`, base).href)}`,
    ...(needsToken ? ['-H "Authorization: Bearer $SKILLYARD_TOKEN"'] : []),
    "-H 'Content-Type: application/json'",
    `-d ${quote(exactJson({ input }))}`,
  ].join(' \\\n  ');
}

export function cliLine(ref: string, input: unknown): string {
  return `skillyard run ${quote(ref)} --input ${quote(exactJson(input))}`;
}
