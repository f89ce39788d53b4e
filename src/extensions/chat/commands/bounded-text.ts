/** Collects text up to a length, so that whoever writes it can stop early. */
export class BoundedText {
  readonly #maxChars: number;
  #text = '';
  #cut = false;

  constructor(maxChars: number) {
    this.#maxChars = maxChars;
  }

  get full(): boolean {
    return this.#cut;
  }

  add(text: string): void {
    if (this.#cut) return;
    const room = this.#maxChars - this.#text.length;
    if (text.length > room) this.cut();
    this.#text += this.#cut ? text.slice(0, room).replace(/[\ud800-\udbff]$/, '') : text;
  }

  cut(): void {
    this.#cut = true;
  }

  toString(): string {
    return this.#cut ? `${this.#text}…\n(The rest is left out.)` : this.#text;
  }
}
