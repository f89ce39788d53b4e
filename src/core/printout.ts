import type { Page } from './call-record.js';
import type { LogEntry } from './log.js';

/** What a command prints: the text and then the table, or `json` under --json. */
export interface Printout {
  /** The default is the operation's output, or `{ ok: true }` if it has none. */
  json?: unknown;
  text?: string;
  rows?: string[][];
  /** The last column is shortened to fit the terminal. */
  fit?: boolean;
  /** For stderr. */
  notes?: (string | LogEntry)[];
}

export interface ListLayout<Item> {
  header: string[];
  row: (item: Item) => string[];
  /** What is said in place of an empty table. */
  none: string;
  /** Keeps the last column whole, however narrow the terminal. */
  whole?: true;
  notes?: Printout['notes'];
}

/** A table, or under --json the items themselves. */
export function listed<Item>(list: Item[] | Page<Item>, layout: ListLayout<Item>): Printout {
  const { items, next_cursor }: Page<Item> = Array.isArray(list) ? { items: list } : list;
  const { header, row, none, whole, notes = [] } = layout;
  if (items.length === 0) return { json: items, notes: [none, ...notes] };
  const more = next_cursor ? [`There are more. Add: --cursor ${next_cursor}`] : [];
  return { json: items, rows: [header, ...items.map(row)], fit: !whole, notes: [...more, ...notes] };
}
