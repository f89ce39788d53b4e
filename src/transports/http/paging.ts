import type { Page } from '../../core/call-record.js';
import { SkillError } from '../../core/errors.js';

const DEFAULT_LIMIT = 100;
const MAX_LIMIT = 1000;

/** A cursor is an id and how many items with that id were seen, so it holds while other items come and go. */
export function pageById<Item extends { id: string }>(all: Item[], query: Record<string, unknown>): Page<Item> {
  const { limit = DEFAULT_LIMIT, cursor } = query as { limit?: number; cursor?: string };
  if (limit < 1 || limit > MAX_LIMIT) {
    throw new SkillError('INVALID_INPUT', `"limit" must be from 1 to ${MAX_LIMIT}, not ${limit}.`);
  }
  const sorted = all.toSorted((a, b) => Number(a.id > b.id) - Number(a.id < b.id));
  const start = cursor === undefined ? 0 : positionOf(cursor, sorted);
  const items = sorted.slice(start, start + limit);
  const next = sorted[start + limit];
  if (!next) return { items };
  const seen = start + limit - sorted.findIndex(({ id }) => id === next.id);
  return { items, next_cursor: Buffer.from(`${seen}:${next.id}`).toString('base64url') };
}

function positionOf(cursor: string, sorted: { id: string }[]): number {
  const [, seen, next] = /^(\d+):(.+)$/s.exec(Buffer.from(cursor, 'base64url').toString()) ?? [];
  if (next === undefined) {
    throw new SkillError('INVALID_INPUT', 'Unknown "cursor". Use the next_cursor of a page, or leave it out.');
  }
  const before = sorted.filter(({ id }) => id < next).length;
  return before + Math.min(Number(seen), sorted.filter(({ id }) => id === next).length);
}
