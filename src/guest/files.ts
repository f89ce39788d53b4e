import { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { SkillContext } from '../core/context.js';
import type { HostLink } from './host-link.js';

const WRITE_CHUNK_BYTES = 48 * 1024;

type Done = (error?: Error | null) => void;

/** The file streams of one call. Each has one request open at a time, so neither side gets ahead of the other. */
export class CallFiles {
  readonly api: SkillContext['files'];
  readonly #link: HostLink;
  readonly #call: number;
  /** The open streams, and the new files whose writing failed. */
  readonly #streams = new Set<Readable | Writable>();

  constructor(link: HostLink, call: number, nextRef: () => string) {
    this.#link = link;
    this.#call = call;
    this.api = {
      describe: (ref) => link.request('file.describe', { call, ref }),
      open: (ref) => this.#track(this.#open(ref)),
      create: ({ name, type } = {}) => this.#track(this.#create(nextRef(), name, type)),
    };
  }

  /** Waits for the files that the code has ended. Throws if the output names one that will never exist. */
  async finish(outputJson: string): Promise<void> {
    for (const stream of this.#streams) {
      if (!(stream instanceof Writable && 'ref' in stream)) continue;
      const named = outputJson.includes(stream.ref as string);
      if (stream.errored && named) throw stream.errored;
      if (stream.writableEnded && !stream.errored) await finished(stream);
      else if (named)
        throw Object.assign(new Error('The output names a file that was not ended. Await pipeline(), or call end().'), {
          retryable: false,
        });
    }
  }

  close(): void {
    for (const stream of this.#streams) stream.destroy();
  }

  #track<Stream extends Readable | Writable>(stream: Stream): Stream {
    this.#streams.add(stream);
    // An error that nobody listens for would end the process. It still reaches whoever uses the stream.
    stream.on('error', () => {});
    stream.once(stream instanceof Readable ? 'close' : 'finish', () => this.#streams.delete(stream));
    return stream;
  }

  #open(ref: string): Readable {
    const [link, call] = [this.#link, this.#call];
    const opened = link.request('file.open', { call, ref });
    return new Readable({
      ...this.#lifeOf(opened),
      read(): void {
        opened
          .then((stream) => link.request('file.read', { call, stream }))
          .then((data) => this.push(data === null ? null : Buffer.from(data, 'base64')))
          .catch((error: Error) => this.destroy(error));
      },
    });
  }

  #create(ref: string, name: string | undefined, type: string | undefined): Writable & { ref: string } {
    const [link, call] = [this.#link, this.#call];
    const opened = link.request('file.create', { call, ref, name, type });
    const send = async (bytes: Buffer): Promise<void> => {
      const stream = await opened;
      for (let start = 0; start < bytes.length; start += WRITE_CHUNK_BYTES) {
        const data = bytes.toString('base64', start, start + WRITE_CHUNK_BYTES);
        await link.request('file.write', { call, stream, data });
      }
    };
    const finish = (stream: number): Promise<null> => link.request('file.finish', { call, stream });
    const writable = new Writable({
      ...this.#lifeOf(opened),
      write: (chunk: Buffer, _, done) => report(send(chunk), done),
      writev: (chunks, done) => report(send(Buffer.concat(chunks.map(({ chunk }) => chunk as Buffer))), done),
      final: (done) => report(opened.then(finish), done),
    });
    return Object.assign(writable, { ref });
  }

  #lifeOf(opened: Promise<number>): { construct(done: Done): void; destroy(error: Error | null, done: Done): void } {
    opened.catch(() => {});
    return {
      construct: (done) => report(opened, done),
      destroy: (error, done) => {
        const close = (stream: number): Promise<null> => this.#link.request('file.close', { call: this.#call, stream });
        const closed = (): void => done(error);
        opened.then(close).then(closed, closed);
      },
    };
  }
}

function report(work: Promise<unknown>, done: Done): void {
  work.then(() => done(), done);
}
