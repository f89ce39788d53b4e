import type { Readable } from 'node:stream';
import type { FileInfo } from '../../core/file-ref.js';
import type { Runtime } from '../../runtime/runtime.js';
import { callerOf, type User } from './callers.js';
import { optionsOf } from './options.js';

export interface StoreOptions {
  name: string;
  /** A media type. */
  type?: string;
  /** Whose file it is. Exported tools and `ask` act as `local`. */
  as?: User;
}

export interface FileMethods {
  /** Gives a `ref` to pass where a schema has `format: file`. */
  store(content: Uint8Array | string | AsyncIterable<Uint8Array>, options: StoreOptions): Promise<FileInfo>;
  read(ref: string, options?: { as?: User }): Promise<Readable>;
  describe(ref: string, options?: { as?: User }): Promise<FileInfo>;
}

const checkStore = optionsOf<StoreOptions>('files.store', { name: 'text', type: 'text', as: 'checked-later' });
const checkRead = optionsOf<{ as?: User }>('files.read', { as: 'checked-later' });
const checkDescribe = optionsOf<{ as?: User }>('files.describe', { as: 'checked-later' });

export function fileMethods({ files }: Runtime): FileMethods {
  return {
    async store(content, options) {
      const { as, ...label } = checkStore(options);
      return files.store(callerOf(as), label, typeof content === 'string' ? Buffer.from(content) : content);
    },
    read: async (ref, options) => files.read(callerOf(checkRead(options).as), ref),
    describe: async (ref, options) => files.describe(callerOf(checkDescribe(options).as), ref),
  };
}
