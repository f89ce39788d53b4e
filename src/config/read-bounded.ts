import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';

/** Reads a plain file of at most `limit` bytes. It never waits on a pipe, and throws a clause that ends a sentence. */
export function readBounded(path: string, limit: number, limitName: string): Buffer {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new Error('it is not a plain file');
    if (stats.size > limit) throw new Error(`it has ${stats.size} bytes, and ${limitName} is ${limit}`);
    const bytes = Buffer.allocUnsafe(stats.size);
    let length = 0;
    for (let read = 1; read > 0 && length < bytes.length; length += read) {
      read = readSync(descriptor, bytes, length, bytes.length - length, length);
    }
    return bytes.subarray(0, length);
  } finally {
    closeSync(descriptor);
  }
}
