import { closeSync, openSync, rmSync, writeSync } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';

/** Of each end of a stream that is cut. */
const END_BYTES = 15_000;
const PROGRESS_CHARS = 200;

/** What a command writes to one stream. Past a limit, only its ends stay in memory, and the whole goes to a file. */
export class Output {
  bytes = 0;
  readonly file: string;
  #head = Buffer.alloc(0);
  #tail = Buffer.alloc(0);
  #descriptor: number | undefined;

  /** Commands must not be able to write where `file` is. */
  constructor(file: string) {
    this.file = file;
  }

  get isCut(): boolean {
    return this.bytes > 2 * END_BYTES;
  }

  /** Programs redraw a progress bar after a carriage return. */
  get lastLine(): string {
    const end = (this.isCut ? this.#tail : this.#head).subarray(-4 * PROGRESS_CHARS).toString();
    return (
      end
        .trim()
        .split(/[\r\n]/)
        .at(-1) ?? ''
    ).slice(-PROGRESS_CHARS);
  }

  /** Keeps no reference to `chunk`. */
  add(chunk: Buffer): void {
    if (!this.isCut) {
      chunk = this.#head = Buffer.concat([this.#head, chunk]);
      this.bytes = chunk.length;
      if (!this.isCut) return;
      this.#descriptor = openSync(this.file, 'w');
    } else this.bytes += chunk.length;
    this.#tail = Buffer.concat([this.#tail, chunk.subarray(-END_BYTES)]).subarray(-END_BYTES);
    for (let at = 0; at < chunk.length; ) at += writeSync(this.#descriptor as number, chunk, at);
  }

  /** `whole` is where the file can be found, if it was kept. */
  text(whole: string | undefined): string {
    if (!this.isCut) return this.#head.toString();
    const head = new StringDecoder().write(this.#head.subarray(0, END_BYTES));
    // The cut may fall inside a character.
    const tail = this.#tail.toString().replace(/^\uFFFD{1,3}/, '');
    const where = whole ? ` All ${this.bytes} are in ${whole}.` : '';
    return `${head}\n[… ${this.bytes - 2 * END_BYTES} bytes cut.${where}]\n${tail}`;
  }

  /** Removes the file, unless it was moved. */
  close(): void {
    if (this.#descriptor === undefined) return;
    closeSync(this.#descriptor);
    this.#descriptor = undefined;
    rmSync(this.file, { force: true });
  }
}
