import { text as readText } from 'node:stream/consumers';
import type { Files } from '../access/files/files.js';
import type { Caller } from '../skill/caller.js';
import { messageOf, SkillError } from '../skill/errors.js';
import type { JsonObject } from '../skill/json.js';

const FILE_NAME = 'tool-result.txt';

/** Its capital letter keeps it apart from every skill's id. */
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
      return this.#page(text, 0, (end) => this.#wayOn(ref, end));
    } catch (error) {
      // The call has run, so its model must hear of it all the same.
      return this.#page(text, 0, () => `The rest could not be kept: ${messageOf(error)}`);
    }
  }

  async read(ref: string, offset: number): Promise<string> {
    const { name } = await this.#files.describe(this.#caller, ref);
    if (name !== FILE_NAME) throw new SkillError('INVALID_INPUT', 'That file is not a shortened result.');
    const text = await readText(await this.#files.read(this.#caller, ref));
    if (offset >= text.length) throw new SkillError('INVALID_INPUT', `The result has only ${text.length} characters.`);
    return this.#page(text, offset, (end) => this.#wayOn(ref, end));
  }

  #wayOn(ref: string, offset: number): string {
    if (!this.#offersReader) return `The whole result is kept as ${ref}`;
    return `For more, call ${READER.name} with ${JSON.stringify({ ref, offset })}`;
  }

  #page(text: string, start: number, advice: (end: number) => string): string {
    let end = start + this.#maxChars;
    if (end >= text.length) return text.slice(start);
    // Providers refuse half a surrogate pair.
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end--;
    return `${text.slice(start, end)}\n[Shortened: characters ${start} to ${end} of ${text.length}. ${advice(end)}]`;
  }
}
