import type { SqlValue } from '../database.js';
import { fromStoredText, toStoredText } from '../stored-text.js';

const UNSTATED = 0;
const BOOLEAN = 16;
const BIGINT = 20;
const DOUBLE = 701;
const NUMBERS: ReadonlySet<number> = new Set([BIGINT, 21, 23, 700, DOUBLE, 1700]);

/** Columns as SQLite has them: text in the order of its bytes whatever the locale, and numbers of 64 bits. */
const COLUMN_TYPES: Record<string, string> = { TEXT: 'TEXT COLLATE "C"', INTEGER: 'BIGINT', REAL: 'DOUBLE PRECISION' };

/**
 * Every write to these tables is right under row locks alone: it names its rows, or repeats in its outer WHERE the
 * state that it claims. A write that mentions any other table takes turns with other nodes', as all do on SQLite.
 */
const SAFE_ROW_BY_ROW: ReadonlySet<string> = new Set([
  'audit',
  'calls',
  'chat_inbox',
  'chat_outbox',
  'chat_signatures',
  'deliveries',
  'leases',
  'secret_uses',
  'tally_batches',
  'workers',
  'workflow_runs',
  'workflow_steps',
]);

export function toPostgres(sql: string): string {
  let count = 0;
  const definesColumns = changesSchema(sql);
  return sql.replace(/'[^']*'|\?|\b(?:TEXT|INTEGER|REAL)\b/g, (found) =>
    found === '?' ? `$${++count}` : (definesColumns && COLUMN_TYPES[found]) || found,
  );
}

export function changesSchema(sql: string): boolean {
  return /^\s*(?:CREATE|ALTER|DROP)\b/.test(sql);
}

export function takesTurns(sql: string): boolean {
  const tables = [...sql.matchAll(/\b(?:FROM|INTO|JOIN|(?<!FOR )UPDATE(?!\s+SET\b))\s+(\w+)/g)];
  return changesSchema(sql) || tables.some(([, table = '']) => !SAFE_ROW_BY_ROW.has(table));
}

/** Left to guess a number's type, Postgres takes 32 bits in a sum, and refuses a fraction for a whole column. */
export function typeOf(value: SqlValue): number {
  if (typeof value !== 'number') return UNSTATED;
  return Number.isSafeInteger(value) ? BIGINT : DOUBLE;
}

export function encode(value: SqlValue): string | null {
  if (typeof value === 'number') return Number.isFinite(value) ? String(value) : null;
  return typeof value === 'string' ? toStoredText(value) : null;
}

export function decode(text: string | null, type: number): SqlValue {
  if (text === null) return null;
  if (NUMBERS.has(type)) return Number(text);
  if (type === BOOLEAN) return text === 't' ? 1 : 0;
  return fromStoredText(text);
}
