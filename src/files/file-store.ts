import type { Readable } from 'node:stream';
import { messageOf, SkillError } from '../core/errors.js';

/** Where the bytes of files lie, by id. It rejects with `STORE_UNAVAILABLE`. */
export interface FileStore {
  create(id: string): Promise<FileWriter>;
  /** Undefined where there is no such file. */
  open(id: string): Promise<FileReader | undefined>;
  /** Also takes what an unfinished file left, whichever process began it. A file that is missing is no error. */
  remove(id: string): Promise<void>;
}

/** Await each method before the next. */
export interface FileWriter {
  /** The caller may reuse the bytes afterwards. */
  write(bytes: Uint8Array): Promise<void>;
  /** Resolves once the file would survive a power cut. */
  finish(): Promise<void>;
  /** Lets go of what this process holds. Never rejects. */
  abandon(): Promise<void>;
}

/** Use either `read` and `close`, or `stream`, which closes by itself. */
export interface FileReader {
  /** Gives the number of bytes that it put in the buffer, which is 0 at the end. */
  read(buffer: Buffer): Promise<number>;
  /** Never rejects. */
  close(): Promise<void>;
  stream(): Readable;
}

export function cannotStore(cause: unknown): never {
  throw new SkillError('STORE_UNAVAILABLE', `The file cannot be stored: ${messageOf(cause)}.`, { cause });
}
