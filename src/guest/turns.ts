/** Lets a fixed number of tasks run at once, and the others in order of arrival. */
export class Turns {
  readonly #held: (() => void)[] = [];
  #free: number;

  constructor(places: number) {
    this.#free = places;
  }

  async take<Value>(task: () => Promise<Value>): Promise<Value> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resume) => this.#held.push(resume));
    try {
      return await task();
    } finally {
      const next = this.#held.shift();
      if (next) next();
      else this.#free++;
    }
  }
}
