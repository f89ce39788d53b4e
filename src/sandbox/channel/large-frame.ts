import type { Owner } from '../../core/caller.js';
import { Cancellation } from '../../core/cancellation.js';
import { ByteBudget, partOfHeap, type Release } from '../../core/large-values/byte-budget.js';
import { atOnce, inTurns, type Steps } from '../../core/large-values/steps.js';
import { firstTurn, LARGE_BYTES } from '../../core/large-values/turns.js';
import { parseInSteps } from '../../schema/parse-in-steps.js';
import { BYTES_PER_VALUE, LONG_TEXT, scanInSteps } from '../../schema/parse-json.js';
import { notJson, tooManyValuesInFrame } from './frame-decoder.js';
import { textToParse } from './output-frame.js';

/** What an empty list or object takes on the heap. */
const BYTES_PER_CONTAINER = 64;
/** The most that each byte of JSON adds to the heap. */
const HEAP_BYTES = Uint8Array.from({ length: 256 }, (_, code) => {
  const character = String.fromCharCode(code);
  if (character === ',') return 1 + BYTES_PER_VALUE;
  return '[{'.includes(character) ? 1 + BYTES_PER_VALUE + BYTES_PER_CONTAINER : 1;
});
const REPLY_ID = /^\{"jsonrpc":"2\.0","id":(\d+),"result"/;

// Of the whole process, as its heap is.
const budget = new ByteBudget(partOfHeap(1 / 8));

/** A guest's frame that is parsed only once the heap has room for its value, and then in short steps. */
export class LargeFrame {
  readonly bytes: Buffer;
  readonly #maxValues: number;
  readonly #dropped = new Cancellation();
  #isShallow = false;

  constructor(bytes: Buffer, maxValues: number) {
    this.bytes = bytes;
    this.#maxValues = maxValues;
  }

  /** The call that it seems to answer. */
  get replyId(): number | undefined {
    const id = REPLY_ID.exec(this.bytes.toString('latin1', 0, 64))?.[1];
    return id === undefined ? undefined : Number(id);
  }

  /** Rejects with `ChannelViolation`, or with `CANCELLED` after `parseNow`. `waitedMs` is the wait for room. */
  async parse(owner: Owner): Promise<{ value: unknown; release: Release; waitedMs: number }> {
    // An output keeps its text beside its value.
    const size = (await this.#run(this.#measure())) + this.bytes.length;
    const since = performance.now();
    const release = await budget.take(owner, size, this.#dropped, { patient: true });
    const waitedMs = performance.now() - since;
    try {
      return { value: await this.#run(this.#parse()), release, waitedMs };
    } catch (error) {
      release();
      throw error;
    }
  }

  /** For when its process has ended, and what it said must be known at once. */
  parseNow(): unknown {
    this.#dropped.cancel('cancelled');
    atOnce(this.#measure());
    return atOnce(this.#parse());
  }

  async #run<Result>(steps: Steps<Result>): Promise<Result> {
    if (this.bytes.length <= LARGE_BYTES) return atOnce(steps);
    await firstTurn();
    return inTurns(steps);
  }

  /** Gives about how much of the heap the value will take. JSON's punctuation is ASCII, so this needs no decoding. */
  *#measure(): Steps<number> {
    const { length } = this.bytes;
    if (length < LONG_TEXT) return mostHeapBytes(this.bytes);
    const { text, values, containers } = yield* scanInSteps(this.bytes.toString('latin1'), this.#maxValues);
    if (values > this.#maxValues) throw tooManyValuesInFrame(this.#maxValues);
    this.#isShallow = text.length === length;
    return length + values * BYTES_PER_VALUE + containers * BYTES_PER_CONTAINER;
  }

  *#parse(): Steps<unknown> {
    const { json, toFrame } = textToParse(this.bytes.toString());
    yield;
    try {
      if (this.bytes.length < LONG_TEXT) return toFrame(JSON.parse(json));
      return toFrame(yield* parseInSteps(this.#isShallow ? json : (yield* scanInSteps(json, Infinity)).text));
    } catch {
      throw notJson();
    }
  }
}

/** Counts the punctuation in strings too, which is quicker than telling where they end. */
function mostHeapBytes(json: Buffer): number {
  let sum = 0;
  for (let at = 0; at < json.length; at++) sum += HEAP_BYTES[json[at] as number] as number;
  return sum;
}
