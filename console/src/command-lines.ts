import { exactJson } from './exact-text.js';
import { splitAtFileRefs } from './file-refs.js';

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

/** The operator cannot pass another caller's file to a skill, so the line makes its own copy of each. */
export function cliLine(dir: string, ref: string, input: unknown): string {
  const project = `--dir ${quote(dir)}`;
  const json = splitAtFileRefs(exactJson(input))
    .map((part, at) => (at % 2 === 0 ? quote(part) : `"$(npx skillyard files copy ${part} ${project})"`))
    .join('');
  return `npx skillyard run ${quote(ref)} ${project} --input ${json}`;
}
