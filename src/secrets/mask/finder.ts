/** From its first index to just past its last. */
export type Span = [start: number, end: number];

/** Finds many words in one pass (Aho-Corasick). `indexOf` would let a crafted secret and output stall the host. */
export class Finder {
  /** Indexed by state. Most states have one transition, to the next state: this is its character, or -1. */
  readonly #onward: number[] = [-1];
  readonly #branches = new Map<number, Map<number, number>>();
  /** By a character's low byte: 1 if a word may start with it. Most of a text is passed over with this alone. */
  readonly #starts = new Uint8Array(256);
  readonly #fallback: number[] = [0];
  /** The length of the longest word that ends in each state. */
  readonly #matched: number[] = [0];
  readonly #depth: number[] = [0];

  constructor(words: Iterable<string>) {
    for (const word of words) this.#add(word);
    const queue = [0];
    for (const state of queue) {
      for (const [code, child] of this.#children(state)) {
        const fallback = state === 0 ? 0 : this.#step(this.#fallback[state] as number, code);
        this.#fallback[child] = fallback;
        this.#matched[child] ||= this.#matched[fallback] as number;
        queue.push(child);
      }
    }
  }

  get size(): number {
    return this.#onward.length;
  }

  /** In order and apart. */
  find(text: string): Span[] {
    const spans: Span[] = [];
    const starts = this.#starts;
    let state = 0;
    for (let end = 1; end <= text.length; end++) {
      const code = text.charCodeAt(end - 1);
      if (state === 0 && starts[code & 255] === 0) continue;
      state = this.#step(state, code);
      const length = this.#matched[state] as number;
      if (length > 0) addSpan(spans, end - length, end);
    }
    return spans;
  }

  /** The length of the longest end of a text with which a word starts. */
  openLength(text: string): number {
    let state = 0;
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (state !== 0 || this.#starts[code & 255] === 1) state = this.#step(state, code);
    }
    return this.#depth[state] as number;
  }

  #add(word: string): void {
    this.#starts[word.charCodeAt(0) & 255] = 1;
    let state = 0;
    for (let index = 0; index < word.length; index++) {
      const code = word.charCodeAt(index);
      state = this.#child(state, code) ?? this.#grow(state, code);
    }
    this.#matched[state] = word.length;
  }

  #grow(parent: number, code: number): number {
    const state = this.size;
    if (state === parent + 1) this.#onward[parent] = code;
    else this.#branches.set(parent, (this.#branches.get(parent) ?? new Map<number, number>()).set(code, state));
    this.#onward.push(-1);
    this.#fallback.push(0);
    this.#matched.push(0);
    this.#depth.push((this.#depth[parent] as number) + 1);
    return state;
  }

  #child(state: number, code: number): number | undefined {
    return this.#onward[state] === code ? state + 1 : this.#branches.get(state)?.get(code);
  }

  #children(state: number): [code: number, child: number][] {
    const code = this.#onward[state] as number;
    const branches = [...(this.#branches.get(state) ?? [])];
    return code === -1 ? branches : [[code, state + 1], ...branches];
  }

  #step(from: number, code: number): number {
    for (let state = from; ; state = this.#fallback[state] as number) {
      const child = this.#child(state, code);
      if (child !== undefined || state === 0) return child ?? 0;
    }
  }
}

/** Joins it with the spans that it overlaps. None of `spans` may end later than it does. */
export function addSpan(spans: Span[], start: number, end: number): void {
  let from = start;
  while ((spans.at(-1)?.[1] ?? 0) > from) from = Math.min(from, (spans.pop() as Span)[0]);
  spans.push([from, end]);
}
