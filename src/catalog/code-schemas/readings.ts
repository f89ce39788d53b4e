import { setTimeout as delay } from 'node:timers/promises';
import { backoff } from '../../core/backoff.js';
import { parseRef } from '../../core/skill-ref.js';
import type { Entry } from '../catalog-entry.js';
import type { ReadManifest } from '../manifest/manifest-reader.js';
import type { CodeSchemas, ReadSchemas } from './code-schemas.js';
import { type Reading, ReadingQueue } from './reading-queue.js';

export interface ReadingsOptions {
  schemas: CodeSchemas;
  /** Without it, no code runs and nothing is waited for. */
  readSchemas: ReadSchemas | undefined;
  /** A server reads ahead of calls, and tries again by itself. */
  watch: boolean;
  versionsOf(id: string): readonly Entry[];
  /** Replaces the entry, unless an edit has done so. */
  replace(entry: Entry, read: ReadManifest): Promise<void>;
}

/** A server's listing waits this long for one skill's process, and this long in all. The rest join it later. */
const PROCESS_PATIENCE_MS = 3000;
const LISTING_PATIENCE_MS = 20_000;
const CALL_RETRY_MS = 5000;
const RETRIES = { firstMs: 10_000, maxMs: 600_000 };

/** Decides when unread schemas are read, and lets calls and listings wait for them. */
export class Readings {
  readonly #options: ReadingsOptions;
  readonly #queue = new ReadingQueue();
  readonly #readings = new WeakMap<Entry, Reading & { overdue: Promise<unknown> }>();
  /** By folder, how often in a row a reading has failed, and when last. */
  readonly #failures = new Map<string, { count: number; at: number }>();
  #unread = new Set<Entry>();
  #closed = false;

  constructor(options: ReadingsOptions) {
    this.#options = options;
  }

  /** Takes all the entries, whenever they have changed. */
  follow(entries: Iterable<Entry>): void {
    const before = this.#unread;
    if (!this.#options.readSchemas) return;
    this.#unread = new Set([...entries].filter(({ unreadSkill }) => unreadSkill));
    for (const entry of this.#options.watch ? this.#unread : []) {
      if (before.has(entry) || entry.read.unread === 'failed') continue;
      const count = this.#failures.get(entry.folder)?.count;
      if (entry.pending || !count) this.#start(entry);
      else setTimeout(() => this.#start(entry), backoff(RETRIES, count)).unref();
    }
  }

  /** For a call: waits for this skill and those that it may reach. Undefined if there is nothing to wait for. */
  forSkill(id: string): Promise<void> | undefined {
    if (this.#unread.size === 0 || this.#closed) return undefined;
    const ids = new Set([id]);
    const wanted: Entry[] = [];
    for (const each of ids) {
      for (const entry of this.#options.versionsOf(each)) {
        const { dependencies = [], fallback_skill_id: fallback } = entry.read.manifest ?? {};
        for (const ref of fallback ? [...dependencies, fallback] : dependencies) ids.add(parseRef(ref).id);
        if (entry.pending ? this.#unread.has(entry) : each === id && this.#mayRetry(entry)) wanted.push(entry);
      }
    }
    if (wanted.length === 0) return undefined;
    const readings = wanted.map((entry) => this.#start(entry));
    for (const reading of readings) reading.hurry();
    // An edit may have come meanwhile.
    const edited = (): boolean => wanted.some((old) => this.#options.versionsOf(old.id).some(({ pending }) => pending));
    return Promise.all(readings.map(({ done }) => done)).then(() => (edited() ? this.forSkill(id) : undefined));
  }

  /** For a listing. With `again`, as for `check`, it also tries those that failed, and waits for all. */
  forAll(again: boolean): Promise<void> | undefined {
    const wanted = [...this.#unread].filter((entry) => entry.pending || (again && this.#mayRetry(entry)));
    if (wanted.length === 0) return undefined;
    const readings = wanted.map((entry) => this.#start(entry));
    if (again || !this.#options.watch) return Promise.all(readings.map(({ done }) => done)).then(() => {});
    const each = Promise.all(readings.map(({ done, overdue }) => Promise.race([done, overdue])));
    return Promise.race([each, delay(LISTING_PATIENCE_MS, undefined, { ref: false })]).then(() => {});
  }

  close(): void {
    this.#closed = true;
  }

  #mayRetry(entry: Entry): boolean {
    return this.#unread.has(entry) && Date.now() - (this.#failures.get(entry.folder)?.at ?? 0) > CALL_RETRY_MS;
  }

  #start(entry: Entry): Reading & { overdue: Promise<unknown> } {
    let reading = this.#readings.get(entry);
    if (reading) return reading;
    let onProcess: () => void;
    const overdue = new Promise<void>((resolve) => (onProcess = resolve)).then(() =>
      delay(PROCESS_PATIENCE_MS, undefined, { ref: false }),
    );
    reading = { ...this.#queue.add(() => this.#read(entry, onProcess)), overdue };
    this.#readings.set(entry, reading);
    return reading;
  }

  async #read(entry: Entry, onProcess: () => void): Promise<void> {
    const { schemas, readSchemas } = this.#options;
    const { unreadSkill, code, folder } = entry;
    if (this.#closed || !this.#unread.has(entry) || !unreadSkill || !readSchemas) return;
    const read = await schemas.read(unreadSkill, code, (skill, snapshot) => {
      onProcess();
      return readSchemas(skill, snapshot);
    });
    if (this.#closed) return;
    if (read?.unread)
      this.#failures.set(folder, { count: (this.#failures.get(folder)?.count ?? 0) + 1, at: Date.now() });
    else this.#failures.delete(folder);
    // Without a result, a reload is under way that replaces the entry.
    await this.#options.replace(entry, read ?? entry.read);
  }
}
