import type { Settings } from '../../config/settings.js';
import type { Owner } from '../../core/caller.js';
import type { Cancellation } from '../../core/cancellation.js';
import { ByteBudget, partOfHeap, type Release } from '../../core/large-values/byte-budget.js';
import { atOnce, inTurns, type Steps } from '../../core/large-values/steps.js';
import { firstTurn, LARGE_BYTES, nextTurn } from '../../core/large-values/turns.js';
import { BYTES_PER_VALUE, maxValuesIn, scanInSteps, tooManyValues } from '../../schema/parse-json.js';
import { parseMessageInSteps } from './message.js';

/** A call holds its input several times over: as a value, as a checked copy, as text, and perhaps again as output. */
const PART_OF_HEAP = 1 / 20;
/** For what surrounds the input in a request. */
const ENVELOPE_VALUES = 1000;

/** Bounds the requests that are parsed and not yet answered, by their bytes and by their count of values. */
export class MessageBudget {
  readonly #budget = new ByteBudget(partOfHeap(PART_OF_HEAP));

  /**
   * As `parseMessage`, once there is room. Call `release` when the request is answered. Rejects with `TOO_LARGE`,
   * `OVERLOADED` or `CANCELLED`, or with another kind of error for what is not JSON.
   */
  async parse(
    bytes: Buffer,
    owner: Owner,
    cancellation: Cancellation,
    { limits }: Settings,
  ): Promise<{ message: unknown; release: Release }> {
    const large = bytes.length > LARGE_BYTES;
    const run = large ? inTurns : atOnce;
    if (large) await firstTurn();
    const maxValues = maxValuesIn(limits.input_bytes);
    const { values, isCut } = await run(measure(bytes, maxValues + ENVELOPE_VALUES));
    if (values > maxValues + ENVELOPE_VALUES) throw tooManyValues('input', maxValues);
    const release = await this.#budget.take(owner, Math.max(bytes.length, values * BYTES_PER_VALUE), cancellation);
    try {
      if (large) await firstTurn();
      const message = await run(parseMessageInSteps(bytes, !isCut, maxValues));
      if (large) await nextTurn();
      return { message, release };
    } catch (error) {
      release();
      throw error;
    }
  }
}

/** JSON's punctuation is ASCII, so the bytes need no decoding. */
function* measure(bytes: Buffer, maxValues: number): Steps<{ values: number; isCut: boolean }> {
  const { text, values } = yield* scanInSteps(bytes.toString('latin1'), maxValues);
  return { values, isCut: text.length < bytes.length };
}
