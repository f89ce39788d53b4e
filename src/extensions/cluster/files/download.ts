import { Readable } from 'node:stream';
import type { StreamedResponse } from '../../../egress/client.js';
import type { FileReader } from '../../../files/file-store.js';
import type { Bucket } from './bucket.js';

const MAX_FRUITLESS = 3;

/** Reads an object as fast as its reader does. A store drops a connection that idles, so it goes on from where it was. */
export class Download implements FileReader {
  readonly #bucket: Bucket;
  readonly #key: string;
  readonly #size: number;
  #body: Readable;
  #chunks: AsyncIterator<Buffer, undefined>;
  #received = 0;
  #rest: Buffer = Buffer.alloc(0);
  #closed = false;

  constructor(bucket: Bucket, key: string, answer: StreamedResponse) {
    this.#bucket = bucket;
    this.#key = key;
    this.#size = Number(answer.headers['content-length']);
    this.#body = answer.body;
    this.#chunks = answer.body[Symbol.asyncIterator]();
  }

  async read(buffer: Buffer): Promise<number> {
    if (this.#rest.length === 0) this.#rest = (await this.#next()) ?? this.#rest;
    const count = this.#rest.copy(buffer);
    this.#rest = this.#rest.subarray(count);
    return count;
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#body.destroy();
  }

  stream(): Readable {
    const content: Readable = new Readable({
      read: () =>
        void this.#next().then(
          (chunk) => content.push(chunk ?? null),
          (error: Error) => content.destroy(error),
        ),
      destroy: (error, done) => void this.close().then(() => done(error)),
    });
    return content;
  }

  async #next(): Promise<Buffer | undefined> {
    for (let tries = 1; ; tries++) {
      try {
        const { value } = await this.#chunks.next();
        this.#received += value?.length ?? 0;
        if (!value && this.#received < this.#size) throw new Error('The file was cut short.');
        return value;
      } catch (error) {
        if (this.#received === this.#size) return undefined;
        if (this.#closed || tries === MAX_FRUITLESS) throw this.#bucket.unreachable(error);
      }
      await this.#resume();
    }
  }

  async #resume(): Promise<void> {
    const headers = { Range: `bytes=${this.#received}-` };
    const answer = await this.#bucket.open({ method: 'GET', key: this.#key, headers });
    if (this.#closed || (answer.statusCode !== 206 && this.#received > 0)) {
      answer.body.destroy();
      throw this.#bucket.failure('stopped in the middle of a file. Read it again.', true);
    }
    this.#body = answer.body;
    this.#chunks = answer.body[Symbol.asyncIterator]();
  }
}
