import type { Caller } from '../../core/caller.js';
import { messageOf, SkillError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import type { Files } from '../../files/files.js';

const FILE_NAME = 'tool-result.txt';
/** Masking secrets can make a result longer than the limit on output. */
const GROWTH = 2;

/** The capital letter keeps this name from colliding with a skill's id. */
export const READER: { name: string; description: string; schema: JsonObject } = {
  name: 'readResult',
  description: 'Reads on in a tool result that was shortened. The note at the end of that result gives both arguments.',
  schema: {
    type: 'object',
    properties: { ref: { type: 'string' }, offset: { type: 'integer', minimum: 0 } },
    required: ['ref', 'offset'],
  },
};

/** Cuts results to size, and keeps each whole as a file of the caller's. */
export class LongResults {
  /** Whether the model has been shown only a part of something. */
  anyKept = false;
  readonly #files: Files;
  readonly #caller: Caller;
  readonly #maxChars: number;
  readonly #offersReader: boolean;

  constructor(files: Files, caller: Caller, maxChars: number, offersReader: boolean) {
    this.#files = files;
    this.#caller = caller;
    this.#maxChars = maxChars;
    this.#offersReader = offersReader;
  }

  async fit(text: string): Promise<string> {
    if (text.length <= this.#maxChars) return text;
    try {
      const { ref } = await this.#files.store(this.#caller, { name: FILE_NAME, type: 'text/plain' }, Buffer.from(text));
      this.anyKept = true;
      return this.#page(text, 0, text.length, (end) => this.#wayOn(ref, end));
    } catch (error) {
      // The call has run, so its model must hear of it all the same.
      return this.#page(text, 0, text.length, () => `The rest could not be kept: ${messageOf(error)}`);
    }
  }

  /** A caller can upload a file of the same name, so its size is checked, and only one page of it is held. */
  async read(ref: string, offset: number, outputBytes: number): Promise<string> {
    const { name, size } = await this.#files.describe(this.#caller, ref);
    if (name !== FILE_NAME || size > GROWTH * outputBytes) {
      throw new SkillError('INVALID_INPUT', 'That file is not a shortened result.');
    }
    let [rest, length] = ['', 0];
    for await (const chunk of (await this.#files.read(this.#caller, ref)).setEncoding(
      'utf8',
    ) as AsyncIterable<string>) {
      if (rest.length <= this.#maxChars) rest += chunk.slice(Math.max(offset - length, 0));
      length += chunk.length;
    }
    if (offset >= length) throw new SkillError('INVALID_INPUT', `The result has only ${length} characters.`);
    return this.#page(rest, offset, length, (end) => this.#wayOn(ref, end));
  }

  #wayOn(ref: string, offset: number): string {
    if (!this.#offersReader) return `The whole result is kept as ${ref}`;
    return `For more, call ${READER.name} with ${JSON.stringify({ ref, offset })}`;
  }

  /** `rest` is the text from `start` on, or more than a page of that. */
  #page(rest: string, start: number, length: number, advice: (end: number) => string): string {
    if (rest.length <= this.#maxChars) return rest;
    // Providers refuse half a surrogate pair.
    const page = rest.slice(0, this.#maxChars - Number((rest.codePointAt(this.#maxChars - 1) ?? 0) > 0xffff));
    const end = start + page.length;
    return `${page}\n[Shortened: characters ${start} to ${end} of ${length}. ${advice(end)}]`;
  }
}
