import { join } from 'node:path';
import { BackgroundBuilds } from '../build/background-builds.js';
import { Builder } from '../build/builder.js';
import { SharedCode } from '../build/shared/shared-code.js';
import { ProblemLog } from '../config/problem-log.js';
import { messageOf } from '../core/errors.js';
import { SKILLS } from '../core/layout.js';
import { Listeners } from '../core/listeners.js';
import { pauser } from '../core/pauser.js';
import type { Problem } from '../core/problem.js';
import { digestOfBuild } from '../store/digest.js';
import { DiskCache } from '../store/disk-cache.js';
import type { Catalog, CatalogOptions } from './catalog.js';
import type { CatalogEntry, Entry } from './catalog-entry.js';
import { CodeSchemas } from './code-schemas/code-schemas.js';
import { Readings } from './code-schemas/readings.js';
import { settingsForNoSkill } from './entry-index.js';
import { EntryTable } from './entry-table.js';
import { FolderReader, SLICE_MS } from './folder-reader.js';
import type { ReadManifest } from './manifest/manifest-reader.js';

const NONE: readonly CatalogEntry[] = [];
const SAVE_DELAY_MS = 2000;

/** Keeps the entries in step with the folders, the settings and the schemas in code, one change at a time. */
export class FolderCatalog implements Catalog {
  readonly #options: CatalogOptions;
  readonly builder: Builder;
  readonly #reader: FolderReader;
  readonly #table: EntryTable;
  readonly #shared: SharedCode | undefined;
  readonly #schemas: CodeSchemas;
  readonly #readings: Readings;
  readonly #listeners: Listeners;
  readonly #problemLog: ProblemLog;
  readonly #background: BackgroundBuilds | undefined;
  readonly #unsubscribe: () => void;
  #updating = Promise.resolve();
  #saveTimer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(options: CatalogOptions) {
    const { dir, stateDir, kinds, settings, log, watch, mirror } = options;
    const build = digestOfBuild();
    this.#options = options;
    this.#listeners = new Listeners(log);
    this.#problemLog = new ProblemLog(log);
    const cacheDir = join(stateDir, mirror ? 'cache/cluster' : 'cache');
    const placeOf = (folder: string): string => this.#reader.placeOf(folder);
    // A cluster's folders came with what they share.
    if (options.sharesCode && !mirror) {
      this.#shared = new SharedCode({
        dir,
        limits: () => settings.current.limits,
        cache: new DiskCache(join(cacheDir, 'shared.json'), build),
        onChange: watch ? (folders) => this.#enqueue(folders, true) : undefined,
      });
    }
    const shared = this.#shared;
    const builder = new Builder({
      dir,
      stateDir,
      cacheDir,
      build,
      settings: () => settings.current,
      placeOf,
      mirror,
      shared,
    });
    this.builder = builder;
    this.#table = new EntryTable({
      kinds,
      settings,
      builder,
      onChange: (folder) => this.#codeChanged(folder),
      onServe: (folder, digest) => this.#followSnapshot(folder, digest),
      ...(mirror && { placeOf }),
    });
    this.#schemas = new CodeSchemas({
      cacheDir,
      build,
      builder,
      shared,
      watch,
      skipsApproval: options.skipsApproval ?? false,
    });
    this.#reader = new FolderReader({
      ...options,
      cache: new DiskCache(join(cacheDir, 'manifests.json'), build),
      schemas: this.#schemas,
      onChange: watch && !mirror ? (scopes) => this.#enqueue(scopes, true) : undefined,
    });
    this.#readings = new Readings({
      schemas: this.#schemas,
      readSchemas: options.readSchemas,
      watch,
      versionsOf: (id) => this.#table.index.get(id) ?? [],
      replace: (entry, read) => this.#inTurn(() => this.#replace(entry, read)),
    });
    mirror?.follow(() => {
      this.#enqueue(new Set(), true);
      return this.#updating;
    });
    this.#unsubscribe = settings.onChange(() => this.#enqueue(new Set([SKILLS]), false));
    if (watch) this.#background = new BackgroundBuilds();
  }

  async open(): Promise<void> {
    this.#updating = this.#update(new Set([SKILLS]), false);
    await this.#updating;
    this.#save();
  }

  get problems(): Problem[] {
    const { settings } = this.#options;
    const unused = settingsForNoSkill(Object.keys(settings.current.skills), this.#table.index);
    return [...this.#reader.strays, ...unused.map((finding) => settings.locate(finding))];
  }

  entries(): CatalogEntry[] {
    return [...this.#table.index.values()].flat();
  }

  versionsOf(id: string): readonly CatalogEntry[] {
    return this.#table.index.get(id) ?? NONE;
  }

  pathOf(folder: string): string {
    return join(this.#reader.placeOf(folder), folder);
  }

  whenRead(id?: string): Promise<void> | undefined {
    return id === undefined ? this.#readings.forAll(false) : this.#readings.forSkill(id);
  }

  readAgain(): Promise<void> | undefined {
    return this.#readings.forAll(true);
  }

  async verify(id?: string): Promise<void> {
    await this.whenRead(id);
    const entries = this.#table.byFolder.values();
    const pause = pauser(SLICE_MS);
    const work = async (): Promise<void> => {
      for (const { skill, code } of entries) {
        if (skill?.traits.sandboxed && !this.#closed) await code.verify();
        await pause();
      }
    };
    await Promise.all([work(), work(), work(), work()]);
    this.#save();
  }

  onChange(listener: () => void): () => void {
    return this.#listeners.add(listener);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#unsubscribe();
    this.#readings.close();
    this.#background?.close();
    await this.#updating;
    this.#reader.close();
    this.#shared?.close();
    this.#save();
    await this.builder.close();
  }

  #enqueue(scopes: Set<string>, edited: boolean): void {
    void this.#inTurn(() => this.#update(scopes, edited));
  }

  #inTurn(change: () => Promise<void>): Promise<void> {
    return (this.#updating = this.#updating
      .then(() => (this.#closed ? undefined : change()))
      .catch((error: unknown) =>
        this.#options.log({ level: 'error', message: `A reload failed: ${messageOf(error)}` }),
      ));
  }

  async #replace(entry: Entry, read: ReadManifest): Promise<void> {
    const next = await this.#table.replace(entry, read);
    if (!next) return;
    this.#reader.amend(next.folder, next.read);
    this.#reindex();
    this.#announce();
  }

  /** The schemas are those of the snapshot that serves, which changes when an edit fails to load or recovers. */
  #followSnapshot(folder: string, digest: string): void {
    const entry = this.#table.byFolder.get(folder);
    const base = this.#schemas.baseOf(folder);
    if (!base || !entry?.read.snapshot || entry.read.snapshot === digest) return;
    void this.#inTurn(() => this.#replace(entry, { ...base, unread: 'pending' }));
  }

  #reindex(): void {
    this.#table.reindex();
    this.#readings.follow(this.#table.byFolder.values());
  }

  /** Reads the scopes again, then swaps in all that changed at once. */
  async #update(noticed: Set<string>, edited: boolean): Promise<void> {
    const pass = await this.#reader.read(noticed);
    const fresh = await this.#table.prepare(pass);

    const straysChanged = this.#reader.adopt(pass);
    const changed = this.#table.swap(pass, fresh) || straysChanged;
    for (const { entry, source } of fresh.values()) {
      if (!entry.read.manifest || !entry.kind?.traits.sandboxed) continue;
      // Also when only the settings changed: renewing the watchers drops the events that they had not delivered.
      entry.code.invalidate(this.#schemas.baseOf(entry.folder)?.manifest ?? entry.read.manifest, source.children);
      this.#background?.add(entry.code, edited);
    }
    if (changed) this.#reindex();
    if (changed || !edited) this.#announce();
  }

  #announce(): void {
    if (this.#options.watch) {
      this.#problemLog.update([{ problems: this.problems }, ...this.#table.byFolder.values()]);
      this.#saveTimer ??= setTimeout(() => this.#save(), SAVE_DELAY_MS).unref();
    }
    this.#listeners.notify();
  }

  #codeChanged(folder: string): void {
    const entry = this.#table.byFolder.get(folder);
    if (this.#closed || !entry) return;
    if (this.#options.watch) this.#problemLog.add({ id: entry.id, problems: entry.code.problems });
    this.#listeners.notify();
  }

  #save(): void {
    clearTimeout(this.#saveTimer);
    this.#saveTimer = undefined;
    this.#shared?.save();
    this.#reader.save();
    this.#schemas.save(() => [...this.#table.byFolder.values()]);
    this.builder.verdicts.save(() => Array.from(this.#table.byFolder.values(), ({ code }) => code.digest));
  }
}
