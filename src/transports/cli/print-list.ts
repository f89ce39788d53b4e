import { table } from './layout.js';
import type { Terminal } from './terminal.js';

interface ListLayout<Item> {
  header: string[];
  row: (item: Item) => string[];
  /** What is said in place of an empty table. */
  none: string;
  /** Keeps the last column whole, however narrow the terminal. */
  whole?: true;
  nextCursor?: string | undefined;
}

/** Prints a table, or under --json the items themselves. */
export function printList<Item>(terminal: Terminal, items: Item[], layout: ListLayout<Item>): void {
  const { header, row, none, whole, nextCursor } = layout;
  terminal.result(items, () => (items.length > 0 ? table([header, ...items.map(row)], whole && Infinity) : ''));
  if (items.length === 0) terminal.note(none);
  if (nextCursor) terminal.note(`There are more. Add: --cursor ${nextCursor}`);
}
