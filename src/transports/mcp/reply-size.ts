/** The official client closes its connection over stdio when 10 MiB wait in its buffer, of this line and the next. */
export const MAX_LINE_BYTES = 9.5 * 1024 * 1024;
/** Leaves room for what surrounds a result. */
export const MAX_RESULT_BYTES = 9 * 1024 * 1024;

export function bytesOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** As many of the first items as fit in one result, and at least one. */
export function pageOf<Item>(items: Item[], sizeOf: (item: Item) => number = bytesOf): Item[] {
  let room = MAX_RESULT_BYTES;
  const end = items.findIndex((item) => (room -= sizeOf(item) + 1) < 0);
  return end === -1 ? items : items.slice(0, Math.max(end, 1));
}
