import { distance } from 'fastest-levenshtein';

const LONGEST_WORD = 200;

/** The candidates that `word` may be a typo of, best first. Empty when none is close. */
export function nearest(word: string, candidates: Iterable<string>, limit = 1): string[] {
  if (word.length > LONGEST_WORD) return [];
  const wanted = foldName(word);
  const allowed = Math.min(Math.max(Math.floor(wanted.length / 3), 1), 4);
  const near: { candidate: string; score: number }[] = [];
  for (const candidate of candidates) {
    if (candidate.length > LONGEST_WORD) continue;
    const score = farness(wanted, foldName(candidate), allowed);
    if (score !== undefined) near.push({ candidate, score });
  }
  return near
    .sort((a, b) => a.score - b.score)
    .slice(0, limit)
    .map(({ candidate }) => candidate);
}

/** `dry_run`, `dry-run` and `dryRun` fold to one name. */
export function foldName(name: string): string {
  return name.toLowerCase().replace(/[-_]/g, '');
}

function farness(a: string, b: string, allowed: number): number | undefined {
  const gap = Math.abs(a.length - b.length);
  const shorter = Math.min(a.length, b.length);
  if (gap <= allowed) {
    const edits = isSwap(a, b) ? 1 : distance(a, b);
    if (edits <= allowed && edits < Math.max(a.length, b.length)) return edits;
  }
  // Part of a name, such as `timeout` for `timeout_ms`, ranks after every misspelling.
  return shorter >= 4 && (a.includes(b) || b.includes(a)) ? allowed + gap : undefined;
}

/** Two swapped letters count as one typo, though they are two edits. */
function isSwap(a: string, b: string): boolean {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return at + 1 < a.length && a[at] === b[at + 1] && a[at + 1] === b[at] && a.slice(at + 2) === b.slice(at + 2);
}
