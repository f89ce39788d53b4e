import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { basename } from 'node:path';
import type { Caller } from '../../core/caller.js';
import { messageOf } from '../../core/errors.js';
import type { FileInfo } from '../../core/file-ref.js';
import { typeOfName } from '../../files/media-types.js';
import type { Runtime } from '../../runtime/runtime.js';
import { UsageError } from './usage.js';

interface StoreOptions {
  type?: string | undefined;
  /** Gives the reference of an equal file, if one is stored: a repeat under an idempotency key needs the same input. */
  reuse?: boolean;
}

/** Stores a file that the person at the terminal has named. `-` is stdin. */
export async function storeFile(
  { files }: Runtime,
  caller: Caller,
  path: string,
  { type, reuse }: StoreOptions,
): Promise<FileInfo> {
  if (path === '-') return files.store(caller, { type }, process.stdin);
  const handle = await open(path).catch((error: unknown) => {
    throw new UsageError(`${path} cannot be read: ${messageOf(error)}`);
  });
  try {
    const stats = await handle.stat();
    if (stats.isDirectory()) throw new UsageError(`${path} is a folder. Name a file, or pack the folder into one.`);
    const labels = { name: basename(path), type: type ?? typeOfName(path), size: stats.size };
    const alike = (reuse && stats.isFile() ? await files.list(caller) : []).filter(
      ({ name, size }) => name === labels.name && size === labels.size,
    );
    const digest = alike.length > 0 && (await digestOf(handle.createReadStream({ start: 0, autoClose: false })));
    for (const info of alike.toReversed())
      if ((await digestOf(await files.read(caller, info.ref))) === digest) return info;
    return await files.store(caller, labels, handle.createReadStream(digest ? { start: 0 } : {}));
  } finally {
    await handle.close();
  }
}

async function digestOf(chunks: AsyncIterable<Buffer>): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest('hex');
}
