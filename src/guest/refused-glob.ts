import { AsyncLocalStorage } from 'node:async_hooks';
import fs from 'node:fs';
import type { LoadParams } from '../core/messages.js';
import { type Operation, wrap } from './wrap.js';

interface Search {
  refusal?: unknown;
}

/** Node's `glob` takes a folder that it cannot list for an empty one. This makes it fail with the refusal. */
export class RefusedGlob {
  readonly #searches = new AsyncLocalStorage<Search>();
  #ownFolders: string[] = [];

  constructor() {
    // Node has them from version 22.
    if (!('globSync' in fs)) return;
    wrap(fs, 'globSync', (original, args) => {
      const search: Search = {};
      const found = this.#searches.run(search, original, ...args);
      if (search.refusal) throw search.refusal;
      return found;
    });
    wrap(fs, 'glob', (original, args) => {
      const callback = args.at(-1) as Operation;
      if (typeof callback !== 'function') return original(...args);
      const search: Search = {};
      const answer: Operation = (...results) => (search.refusal ? callback(search.refusal) : callback(...results));
      return this.#searches.run(search, original, ...args.slice(0, -1), answer);
    });
    wrap(fs.promises, 'glob', (original, args) => this.#watch(original(...args) as AsyncGenerator));
  }

  load({ root, scratch, folders }: LoadParams): void {
    this.#ownFolders = [root, scratch ?? [], Object.values(folders)].flat();
  }

  onRefusal(path: string, error: unknown): void {
    const search = this.#searches.getStore();
    // Within its own folders, one closed subfolder or a link that leads out must not end a whole search.
    if (search && !this.#ownFolders.some((own) => path.startsWith(`${own}/`))) search.refusal ??= error;
  }

  async *#watch(matches: AsyncGenerator): AsyncGenerator {
    const search: Search = {};
    for (;;) {
      const { done, value } = await this.#searches.run(search, () => matches.next());
      if (search.refusal) throw search.refusal;
      if (done) return;
      yield value;
    }
  }
}
