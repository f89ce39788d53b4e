import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Caller, type Owner, ownerOf } from '../../core/caller.js';

/** Clears the scratch folder of a shared process between callers. What loading put there stays. */
export class ScratchSweeper {
  readonly #folder: string;
  readonly #loaded = new Set<string>();
  #owner: Owner | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  async markLoaded(): Promise<void> {
    for (const name of await readdir(this.#folder, { recursive: true })) this.#loaded.add(name);
  }

  isReadyFor(caller: Caller): boolean {
    return this.#owner === ownerOf(caller);
  }

  async prepareFor(caller: Caller): Promise<void> {
    if (this.#owner !== undefined) await this.#sweep('');
    this.#owner = ownerOf(caller);
  }

  async #sweep(below: string): Promise<void> {
    for (const entry of await readdir(join(this.#folder, below), { withFileTypes: true })) {
      const name = join(below, entry.name);
      if (!this.#loaded.has(name)) await rm(join(this.#folder, name), { recursive: true, force: true });
      else if (entry.isDirectory()) await this.#sweep(name);
    }
  }
}
