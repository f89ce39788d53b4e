import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Page } from '../../../src/core/call-record.js';
import { withQuery } from '../api.js';
import { count } from '../format.js';
import { setQuery } from '../place.js';
import { useGet } from '../requests.js';
import { t } from '../words.js';
import { Await } from './states.js';

const ROWS_AT_FIRST = 50;
const ROWS_ADDED = 200;

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** `wide` takes the spare width, `number` aligns right, and `extra` is left out on a narrow screen. */
  class?: string;
}

interface TableProps<Row> {
  columns: (Column<Row> | false)[];
  rows: readonly Row[];
  rowKey: (row: Row) => string;
  empty?: VNode;
}

/** Draws a long list in portions, so that typing in its filter stays quick. */
export function Table<Row>({ columns, rows, rowKey, empty }: TableProps<Row>): VNode {
  const [limit, setLimit] = useState(ROWS_AT_FIRST);
  if (rows.length === 0 && empty) return empty;
  const shown = columns.filter((column) => column !== false);
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {shown.map((column) => (
              <th key={column.title} scope="col" class={column.class}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, limit).map((row) => (
            <tr key={rowKey(row)}>
              {shown.map((column) => (
                <td key={column.title} class={column.class}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > limit && (
        <button type="button" class="quiet more" onClick={() => setLimit(limit + ROWS_ADDED)}>
          {t('Show more ({n} left)', { n: count(rows.length - limit) })}
        </button>
      )}
    </div>
  );
}

/** A log that the server pages, newest first. The newest page keeps itself fresh. */
export function PagedTable<Row>({
  target,
  query,
  ...table
}: Omit<TableProps<Row>, 'rows'> & { target: string; query: Record<string, string | undefined> }): VNode {
  const page = useGet<Page<Row>>(
    withQuery(target, { ...query, limit: ROWS_AT_FIRST }),
    query.cursor ? undefined : 10_000,
  );
  const turnTo = (cursor?: string): void => {
    setQuery({ cursor });
    scrollTo(0, 0);
  };
  return (
    <Await of={page}>
      {({ items, next_cursor }) => (
        <>
          <Table {...table} rows={items} />
          {(query.cursor || next_cursor) && (
            <div class="row end">
              <button type="button" disabled={!query.cursor} onClick={() => turnTo()}>
                {t('Newest')}
              </button>
              <button type="button" disabled={!next_cursor} onClick={() => turnTo(next_cursor)}>
                {t('Older')}
              </button>
            </div>
          )}
        </>
      )}
    </Await>
  );
}
