import type { Page } from '../core/call-record.js';
import { ownerOf, SEPARATOR } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import type { Database } from './database.js';

const MAX_LIMIT = 1000;
const SCAN_ROWS = 1000;

interface PageQuery<Row = never> {
  /** `SELECT … FROM …`, of a table whose ids sort by time. */
  select: string;
  /** Tests in SQL, each with its one value. Those without a value are left out, and `true` marks one that takes none. */
  where: Record<string, string | true | undefined>;
  limit: number;
  cursor: string | undefined;
  /** A test that the two databases would not answer alike. It costs reading the rows that fail it. */
  keep?: ((row: Row) => boolean) | undefined;
}

/** Newest first. */
export async function readPage<Row extends { id: string }, Item>(
  db: Database,
  { select, where, limit, cursor, keep }: PageQuery<Row>,
  toItem: (row: Row) => Item,
): Promise<Page<Item>> {
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_LIMIT) {
    throw new SkillError('INVALID_INPUT', `limit must be a whole number from 1 to ${MAX_LIMIT}, not ${limit}.`);
  }
  const size = keep ? SCAN_ROWS : limit + 1;
  const rows: Row[] = [];
  let before = cursor || undefined;
  do {
    const filters = Object.entries({ ...where, 'id < ?': before }).filter(([, value]) => value !== undefined);
    const tests = ['1 = 1', ...filters.map(([test]) => test)].join(' AND ');
    const values = filters.map(([, value]) => value).filter((value) => typeof value === 'string');
    const read = await db.read<Row>(`${select} WHERE ${tests} ORDER BY id DESC LIMIT ?`, [...values, size]);
    rows.push(...(keep ? read.filter(keep) : read));
    before = read[size - 1]?.id;
  } while (before !== undefined && rows.length <= limit);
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
