import type { Page } from '../core/call-record.js';
import { ownerOf, SEPARATOR } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import type { Database } from './database.js';

const MAX_LIMIT = 1000;

interface PageQuery {
  /** `SELECT … FROM …`, of a table whose ids sort by time. */
  select: string;
  /** Tests in SQL, each with its one value. Those without a value are left out. */
  where: Record<string, string | undefined>;
  limit: number;
  cursor: string | undefined;
}

/** Newest first. */
export async function readPage<Row extends { id: string }, Item>(
  db: Database,
  { select, where, limit, cursor }: PageQuery,
  toItem: (row: Row) => Item,
): Promise<Page<Item>> {
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_LIMIT) {
    throw new SkillError('INVALID_INPUT', `limit must be a whole number from 1 to ${MAX_LIMIT}, not ${limit}.`);
  }
  const filters = Object.entries({ ...where, 'id < ?': cursor || undefined }).filter(
    (filter): filter is [string, string] => filter[1] !== undefined,
  );
  const tests = ['1 = 1', ...filters.map(([test]) => test)].join(' AND ');
  const params = [...filters.map(([, value]) => value), limit + 1];
  const rows = await db.read<Row>(`${select} WHERE ${tests} ORDER BY id DESC LIMIT ?`, params);
  const items = rows.slice(0, limit).map(toItem);
  return rows.length > limit ? { items, next_cursor: rows[limit - 1]?.id } : { items };
}

/** The test for an admin's filter on a column of owners: an id in one tenant, or else in all. */
export function ownerFilter(column: string, id: string | undefined, tenant: string | undefined): PageQuery['where'] {
  if (id === undefined) {
    if (tenant) throw new SkillError('INVALID_INPUT', `A tenant narrows the filter "${column}". Give that too.`);
    return {};
  }
  if (tenant) return { [`${column} = ?`]: ownerOf({ id, tenant }) };
  return { [`substr(${column} || '${SEPARATOR}', 1, ${Array.from(id).length + 1}) = ?`]: id + SEPARATOR };
}
