import type { Caller } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import type { FileReader } from '../../files/file-store.js';
import type { Files } from '../../files/files.js';
import type { Labels } from '../../files/labels.js';
import type { NewFile } from '../../files/new-file.js';

const MAX_OPEN = 64;
const CHUNK_BYTES = 48 * 1024;

/** The files that one attempt reads and writes. Its requests are served one after another, whatever the guest sends. */
export class FileStreams {
  readonly #files: Files;
  readonly #caller: Caller;
  readonly #reading = new Map<unknown, FileReader>();
  readonly #writing = new Map<unknown, NewFile>();
  readonly #finished: NewFile[] = [];
  readonly #buffer = Buffer.allocUnsafeSlow(CHUNK_BYTES);
  #lastStream = 0;
  #last: Promise<unknown> = Promise.resolve();

  constructor(files: Files, caller: Caller) {
    this.#files = files;
    this.#caller = caller;
  }

  open(ref: string): Promise<number> {
    return this.#add(this.#reading, () => this.#files.open(this.#caller, ref));
  }

  create(ref: string, labels: Labels): Promise<number> {
    return this.#add(this.#writing, () => this.#files.create(this.#caller, labels, ref));
  }

  read(stream: unknown): Promise<string | null> {
    return this.#inTurn(async () => {
      const bytesRead = await (this.#reading.get(stream) ?? notOpen()).read(this.#buffer);
      this.#files.collector.count(bytesRead);
      return bytesRead === 0 ? null : this.#buffer.toString('base64', 0, bytesRead);
    });
  }

  write(stream: unknown, base64: string): Promise<null> {
    return this.#inTurn(async () => {
      const file = this.#writing.get(stream) ?? notOpen();
      if (base64.length > (CHUNK_BYTES / 3) * 4) throw new RangeError('The chunk is too large.');
      await file.write(this.#buffer.subarray(0, this.#buffer.write(base64, 'base64')));
      return null;
    });
  }

  finish(stream: unknown): Promise<null> {
    return this.#inTurn(async () => {
      const file = this.#writing.get(stream) ?? notOpen();
      await file.finish();
      this.#writing.delete(stream);
      this.#finished.push(file);
      return null;
    });
  }

  close(stream: unknown): Promise<null> {
    return this.#inTurn(() => this.#close(stream));
  }

  /** Only an attempt that succeeded leaves files, and only finished ones. */
  end(succeeded: boolean): void {
    const ending = this.#inTurn(async () => {
      for (const stream of [...this.#reading.keys(), ...this.#writing.keys()]) await this.#close(stream);
      if (!succeeded) for (const file of this.#finished) await file.discard();
    });
    this.#files.finishBeforeClose(ending);
  }

  async #close(stream: unknown): Promise<null> {
    await this.#reading.get(stream)?.close();
    await this.#writing.get(stream)?.discard();
    this.#reading.delete(stream);
    this.#writing.delete(stream);
    return null;
  }

  #add<Stream>(streams: Map<unknown, Stream>, open: () => Promise<Stream>): Promise<number> {
    return this.#inTurn(async () => {
      if (this.#reading.size + this.#writing.size >= MAX_OPEN) {
        throw new SkillError('TOO_LARGE', `A call may have ${MAX_OPEN} files open at once. Take them a few at a time.`);
      }
      streams.set(this.#lastStream + 1, await open());
      return ++this.#lastStream;
    });
  }

  #inTurn<Value>(work: () => Promise<Value>): Promise<Value> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => {});
    return result;
  }
}

function notOpen(): never {
  throw new Error('The file is not open.');
}
