import { getHeapStatistics } from 'node:v8';

/** An input up to this size is bounded by the count of rows alone. */
const SMALL_BYTES = 64 * 1024;
/** A running call holds its input several times over: as text, as a value, and as a checked copy. */
const PART_OF_HEAP = 1 / 32;

export const HAS_SMALL_INPUT = `octet_length(input) <= ${SMALL_BYTES}`;

export function isLarge(input: string): boolean {
  return input.length * 3 > SMALL_BYTES && Buffer.byteLength(input) > SMALL_BYTES;
}

/**
 * SQL for the ids of those `rows` that fit in a number of bytes, which is its last value. `rows` selects `id`, the
 * columns of `order`, and `octet_length(input) AS bytes`. Small rows always fit, and so does the first if there is any room.
 */
export function idsWithinBytes(rows: string, order: string): string {
  const large = `CASE WHEN bytes > ${SMALL_BYTES} THEN bytes ELSE 0 END`;
  return `SELECT id FROM (
      SELECT id, bytes, sum(${large}) OVER (ORDER BY ${order}) - bytes AS ahead FROM (${rows}) AS candidates
    ) AS summed WHERE coalesce(bytes, 0) <= ${SMALL_BYTES} OR ahead < ?`;
}

/** The large inputs that a process has claimed from the store and not yet finished with. */
export class ClaimBudget {
  readonly #capacity = getHeapStatistics().heap_size_limit * PART_OF_HEAP;
  readonly #bySkill = new Map<string, number>();
  #held = 0;

  /** A skill may take half, so that a slow one leaves room for others. */
  roomFor(skillId: string): number {
    const own = this.#bySkill.get(skillId) ?? 0;
    return Math.floor(Math.min(this.#capacity - this.#held, this.#capacity / 2 - own));
  }

  /** For a large input, returns the function that gives its room back. */
  hold(skillId: string, input: string): (() => void) | undefined {
    if (!isLarge(input)) return undefined;
    const bytes = Buffer.byteLength(input);
    this.#add(skillId, bytes);
    return () => this.#add(skillId, -bytes);
  }

  #add(skillId: string, bytes: number): void {
    const own = (this.#bySkill.get(skillId) ?? 0) + bytes;
    this.#held += bytes;
    if (own === 0) this.#bySkill.delete(skillId);
    else this.#bySkill.set(skillId, own);
  }
}
