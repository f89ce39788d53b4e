import { Header } from 'tar/header';
import { Pax } from 'tar/pax';
import { SkillError } from '../../core/errors.js';
import { refusal } from './contents.js';

const BLOCK = 512;
const MAX_PAX_BYTES = 8 * BLOCK;
const KINDS: Record<string, string> = {
  Link: 'a hard link',
  SymbolicLink: 'a symbolic link',
  CharacterDevice: 'a device',
  BlockDevice: 'a device',
  FIFO: 'a pipe',
};

/** Nothing of the disk, the clock or the user goes into it. */
export function writeTar(entries: [path: string, content: Buffer][]): Buffer {
  const blocks = entries.flatMap(([path, content]) => {
    const header = new Header({ path, size: content.length, type: 'File', mode: 0o644, uid: 0, gid: 0 });
    header.mtime = new Date(0);
    const extended = header.encode() ? [new Pax({ path }).encode()] : [];
    return [...extended, header.block as Buffer, content, Buffer.alloc(paddingOf(content.length))];
  });
  return Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK)]);
}

/** Reads no further than it is asked to, so an entry can be refused by its header, before its content is inflated. */
export class TarReader {
  readonly #chunks: AsyncIterator<Buffer>;
  #rest: Buffer = Buffer.alloc(0);

  constructor(chunks: AsyncIterable<Buffer>) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  /** The next entry, which must be a plain file. Follow it with `content`. */
  async next(): Promise<{ path: string; size: number } | undefined> {
    let header = new Header(await this.#take(BLOCK));
    if (header.nullBlock) return undefined;
    if (header.cksumValid && header.type === 'ExtendedHeader' && (header.size ?? 0) <= MAX_PAX_BYTES) {
      const { path } = Pax.parse(String(await this.content(header.size ?? 0)));
      header = new Header(await this.#take(BLOCK));
      header.path = path ?? header.path;
    }
    const { path = '', size, type, cksumValid } = header;
    if (!cksumValid || size === undefined || !Number.isSafeInteger(size)) throw damaged('a header is wrong');
    if (type !== 'File') throw refusal(path, `is ${KINDS[type] ?? 'not a plain file'}`);
    return { path, size };
  }

  async content(size: number): Promise<Buffer> {
    return (await this.#take(size + paddingOf(size))).subarray(0, size);
  }

  async #take(length: number): Promise<Buffer> {
    const parts = [this.#rest];
    for (let held = this.#rest.length; held < length; ) {
      const chunk = await this.#chunks.next();
      if (chunk.done) throw damaged('it ends too early');
      parts.push(chunk.value);
      held += chunk.value.length;
    }
    const joined = parts.length === 1 ? this.#rest : Buffer.concat(parts);
    this.#rest = joined.subarray(length);
    return joined.subarray(0, length);
  }
}

export function damaged(cause: string): SkillError {
  return new SkillError('INVALID_INPUT', `The package is damaged: ${cause}. Get a fresh copy, or pack it again.`);
}

function paddingOf(size: number): number {
  return (BLOCK - (size % BLOCK)) % BLOCK;
}
