import { nameOf } from '../core/caller.js';
import { DAY_MS } from '../core/durations.js';
import { SkillError } from '../core/errors.js';
import { firstIdAt } from '../core/ids.js';
import type { JsonObject } from '../core/json.js';

/** Texts match in part and in any letter case, or whole and exactly if in double quotes. */
export interface AuditQuery {
  actor?: string | undefined;
  /** Always exact. */
  tenant?: string | undefined;
  action?: string | undefined;
  /** It also matches the skill of a call. */
  subject?: string | undefined;
  /** A token's id or label. */
  token?: string | undefined;
  /** A day in UTC, or a time with its offset. Both ends are included. */
  since?: string | undefined;
  until?: string | undefined;
  limit?: number | undefined;
  cursor?: string | undefined;
}

type Searched = Record<'actor' | 'action' | 'subject', string> &
  Record<'token' | 'token_label' | 'detail', string | null>;

const TEXTS: ['actor' | 'action' | 'subject' | 'token', (row: Searched) => unknown[]][] = [
  ['actor', ({ actor }) => [nameOf(actor).id]],
  ['action', ({ action }) => [action]],
  ['token', ({ token, token_label }) => [token, token_label]],
  ['subject', ({ subject, detail }) => [subject, detail && (JSON.parse(detail) as JsonObject).skill]],
];
const DAY_OR_TIME = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d))?$/;

/** Not in SQL, where neither database folds the case of letters beyond ASCII. */
export function textTest(query: AuditQuery): ((row: Searched) => boolean) | undefined {
  const tests = TEXTS.flatMap(([name, textsOf]) => {
    const typed = query[name]?.trim();
    if (!typed) return [];
    const matches = matcher(typed);
    return (row: Searched) => textsOf(row).some((text) => typeof text === 'string' && matches(text));
  });
  if (query.tenant) tests.push(({ actor }) => nameOf(actor).tenant === query.tenant);
  return tests.length === 0 ? undefined : (row) => tests.every((test) => test(row));
}

/** An entry's id starts with its time. */
export function timeTests({ since, until }: AuditQuery): Record<string, string | undefined> {
  return {
    'id >= ?': since ? firstIdAt(spanOf('since', since).start) : undefined,
    'id <= ?': until ? firstIdAt(spanOf('until', until).end) : undefined,
  };
}

function matcher(typed: string): (text: string) => boolean {
  const exact = /^"(.+)"$/s.exec(typed)?.[1];
  if (exact !== undefined) return (text) => text === exact;
  const part = typed.toUpperCase();
  return (text) => text.toUpperCase().includes(part);
}

/** `end` is the first millisecond after the day or the time. */
function spanOf(name: string, typed: string): { start: number; end: number } {
  const [whole = '', day = '', time] = DAY_OR_TIME.exec(typed.trim().toUpperCase()) ?? [];
  const start = Date.parse(whole);
  // The parser takes 30 February for a day in March.
  if (Number.isNaN(start) || !new Date(day).toISOString().startsWith(day)) {
    const message = `${name} must be a day such as 2026-03-31, or a time such as 2026-03-31T09:00Z, not ${JSON.stringify(typed.slice(0, 64))}.`;
    throw new SkillError('INVALID_INPUT', message);
  }
  return { start, end: start + (time ? 1 : DAY_MS) };
}
