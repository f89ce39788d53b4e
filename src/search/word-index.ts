/** BM25's usual parameters. */
const K1 = 1.2;
const B = 0.75;
const SHORTEST_PREFIX = 3;
const MAX_COMPLETIONS = 20;

interface Postings {
  term: string;
  slots: number[];
  weights: number[];
}

/** An inverted index, scored by BM25 over weighted term counts. A document is known by its slot. */
export class WordIndex {
  readonly #postings = new Map<string, Postings>();
  readonly #listsOf: Postings[][] = [];
  readonly #lengths: number[] = [];
  readonly #freeSlots: number[] = [];

  add(weights: ReadonlyMap<string, number>): number {
    const slot = this.#freeSlots.pop() ?? this.#lengths.length;
    const lists: Postings[] = [];
    let length = 0;
    for (const [term, weight] of weights) {
      let list = this.#postings.get(term);
      if (!list) this.#postings.set(term, (list = { term, slots: [], weights: [] }));
      list.slots.push(slot);
      list.weights.push(weight);
      lists.push(list);
      length += weight;
    }
    this.#listsOf[slot] = lists;
    this.#lengths[slot] = length;
    return slot;
  }

  remove(slot: number): void {
    for (const { term, slots, weights } of this.#listsOf[slot] ?? []) {
      const at = slots.indexOf(slot);
      slots.splice(at, 1);
      weights.splice(at, 1);
      if (slots.length === 0) this.#postings.delete(term);
    }
    this.#listsOf[slot] = [];
    this.#freeSlots.push(slot);
  }

  /**
   * A score for each of `among`, in its order. The statistics come from those documents alone, so a score says nothing
   * of the ones that a caller may not see. Where no term matches, the last is taken as the start of a word.
   */
  score(terms: readonly string[], among: readonly number[]): Float64Array {
    const distinct = [...new Set(terms)];
    const scores = this.#bm25(distinct, among);
    return scores.some((score) => score > 0) ? scores : this.#bm25(this.#completions(distinct), among);
  }

  #bm25(terms: readonly string[], among: readonly number[]): Float64Array {
    const lengths = this.#lengths;
    const places = new Int32Array(lengths.length).fill(-1);
    let totalLength = 0;
    among.forEach((slot, place) => {
      places[slot] = place;
      totalLength += lengths[slot] as number;
    });
    const lengthFactor = (K1 * B * among.length) / totalLength;
    const scores = new Float64Array(among.length);
    for (const term of terms) {
      const { slots, weights } = this.#postings.get(term) ?? { slots: [], weights: [] };
      let holders = 0;
      for (const slot of slots) if (places[slot] !== -1) holders++;
      const rarity = Math.log(1 + (among.length - holders + 0.5) / (holders + 0.5));
      for (let at = 0; at < slots.length; at++) {
        const slot = slots[at] as number;
        const place = places[slot] as number;
        if (place === -1) continue;
        const weight = weights[at] as number;
        const saturation = weight + K1 * (1 - B) + lengthFactor * (lengths[slot] as number);
        (scores[place] as number) += (rarity * weight * (K1 + 1)) / saturation;
      }
    }
    return scores;
  }

  #completions(terms: readonly string[]): string[] {
    const prefix = terms.at(-1) ?? '';
    const found: string[] = [];
    if (prefix.length < SHORTEST_PREFIX) return found;
    for (const term of this.#postings.keys()) {
      if (term.startsWith(prefix) && found.push(term) === MAX_COMPLETIONS) break;
    }
    return found;
  }
}
