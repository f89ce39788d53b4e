import { printable } from './printable.js';

const GAP = '  ';
const MIN_LAST_COLUMN = 20;

/** Aligns rows, each on one line. On a terminal, the last column is shortened to fit. */
export function table(rows: string[][], maxWidth: number = process.stdout.columns || Infinity): string {
  const cells = rows.map((row) => row.map((cell) => printable(cell.replace(/\s+/g, ' ').trim())));
  const widths: number[] = [];
  for (const row of cells) {
    row.slice(0, -1).forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  }
  const room = Math.max(maxWidth - widths.reduce((sum, width) => sum + width + GAP.length, 0), MIN_LAST_COLUMN);
  const fit = (cell: string, column: number): string => {
    const width = widths[column];
    return width === undefined ? shorten(cell, room) : cell.padEnd(width);
  };
  return cells.map((row) => row.map(fit).join(GAP).trimEnd()).join('\n');
}

/** One thing with all its fields, as YAML. */
export async function outline(value: unknown): Promise<string> {
  const { stringify } = await import('yaml');
  return stringify(value, { aliasDuplicateObjects: false, lineWidth: 0 }).trimEnd();
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** For a line that is meant to be pasted into a shell. */
export function shellWord(text: string): string {
  return /^[\w:/.@-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

function shorten(text: string, width: number): string {
  return text.length > width ? `${text.slice(0, width - 1).replace(/[\ud800-\udbff]$/, '')}…` : text;
}
