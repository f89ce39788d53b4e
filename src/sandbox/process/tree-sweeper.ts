import { readdir, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import { type Caller, type Owner, ownerOf } from '../../core/caller.js';
import { removeUntrusted } from '../confine/file-tree.js';
import type { ProgramTree } from '../programs/program-tree.js';

/**
 * Clears a shared tree's scratch folder between callers. A tree can swap any folder for a link, so the host removes only
 * entries at the top. Where that is not enough, `prepareFor` rejects, and the caller needs a new process.
 */
export class TreeSweeper {
  readonly #tree: ProgramTree;
  readonly #loaded = new Set<string>();
  /** Programs that loading started go on changing their own folders, which are therefore left alone. */
  #keepsPrograms = false;
  #owner: Owner | undefined;

  constructor(tree: ProgramTree) {
    this.#tree = tree;
  }

  async markLoaded(): Promise<void> {
    this.#keepsPrograms = (await this.#runsPrograms()) === true;
    for await (const name of this.#names()) this.#loaded.add(name);
  }

  isReadyFor(caller: Caller): boolean {
    return this.#owner === ownerOf(caller);
  }

  async prepareFor(caller: Caller): Promise<void> {
    if (this.#owner !== undefined) await this.#sweep();
    this.#owner = ownerOf(caller);
  }

  async #sweep(): Promise<void> {
    const { scratch } = this.#tree;
    if (!this.#keepsPrograms && (await this.#runsPrograms()) !== false)
      throw new Error("An earlier caller's programs may still run.");
    for (const entry of await readdir(scratch, { withFileTypes: true })) {
      if (this.#loaded.has(entry.name)) continue;
      await (entry.isDirectory() ? removeUntrusted : unlink)(join(scratch, entry.name));
    }
    if (this.#keepsPrograms) return;
    for await (const name of this.#names())
      if (!this.#loaded.has(name)) throw new Error("An earlier caller's files are left.");
  }

  async *#names(below = ''): AsyncGenerator<string> {
    for (const entry of await readdir(join(this.#tree.scratch, below), { withFileTypes: true })) {
      const name = join(below, entry.name);
      yield name;
      if (entry.isDirectory() && !this.#keepsPrograms) yield* this.#names(name);
    }
  }

  /** Undefined where the system does not tell. */
  async #runsPrograms(): Promise<boolean | undefined> {
    if (process.platform !== 'linux') return undefined;
    const { membersOf } = await import('../programs/members.js');
    const first = this.#tree.child.pid as number;
    return membersOf(first).some(({ pid, alive }) => alive && pid !== first);
  }
}
