import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

/** Results by the digest of what they were made from, in one file. Losing it, or a race to write it, costs only time. */
export class DiskCache<Value> {
  readonly #path: string;
  readonly #build: string;
  #loaded: Map<string, Value> | undefined;
  #changed = false;

  constructor(path: string, build: string) {
    this.#path = path;
    this.#build = build;
  }

  get(key: string): Value | undefined {
    return this.#values.get(key);
  }

  set(key: string, value: Value): void {
    this.#values.set(key, value);
    this.#changed = true;
  }

  /** Writes the values that are still in use, if any is new. */
  save(inUse: () => Iterable<string | undefined>): void {
    if (!this.#changed) return;
    this.#changed = false;
    const keys = new Set(inUse());
    for (const key of this.#values.keys()) if (!keys.has(key)) this.#values.delete(key);
    const draft = `${this.#path}.${randomUUID()}`;
    try {
      mkdirSync(dirname(draft), { recursive: true });
      try {
        writeFileSync(draft, JSON.stringify({ build: this.#build, values: [...this.#values] }));
        renameSync(draft, this.#path);
      } finally {
        rmSync(draft, { force: true });
      }
    } catch {
      // A full or read-only disk makes the next start slower, and no more.
    }
  }

  get #values(): Map<string, Value> {
    if (this.#loaded) return this.#loaded;
    try {
      const { build, values } = JSON.parse(readFileSync(this.#path, 'utf8')) as {
        build: string;
        values: [string, Value][];
      };
      this.#loaded = new Map(build === this.#build ? values : []);
    } catch {
      this.#loaded = new Map();
    }
    return this.#loaded;
  }
}
