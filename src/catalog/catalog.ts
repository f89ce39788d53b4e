import { join, resolve } from 'node:path';
import { BackgroundBuilds } from '../build/background-builds.js';
import { Builder } from '../build/builder.js';
import { SharedCode } from '../build/shared/shared-code.js';
import { ProblemLog } from '../config/problem-log.js';
import type { SettingsFile } from '../config/settings-file.js';
import { messageOf } from '../core/errors.js';
import { MANIFEST, parentOf, SKILLS } from '../core/layout.js';
import { Listeners } from '../core/listeners.js';
import type { Log } from '../core/log.js';
import { pauser } from '../core/pauser.js';
import type { Problem } from '../core/problem.js';
import { digestOfBuild } from '../store/digest.js';
import { DiskCache } from '../store/disk-cache.js';
import type { Mirror } from '../store/mirror.js';
import { type CatalogEntry, Entry, type EntryServices } from './catalog-entry.js';
import { CodeSchemas, type ReadSchemas } from './code-schemas/code-schemas.js';
import { Readings } from './code-schemas/readings.js';
import { type Discovery, discover, type Enclosure, marksFolder, type SkillFolder } from './discover.js';
import { type ReadFolder, renameNamesakes } from './distinct-ids.js';
import { type EntryIndex, indexEntries, settingsForNoSkill } from './entry-index.js';
import { FolderWatcher } from './folder-watcher.js';
import { LostSafeguards } from './manifest/lost-safeguards.js';
import type { ManifestKind } from './manifest/manifest-kind.js';
import { asSampleWarnings, type ReadManifest, readManifest } from './manifest/manifest-reader.js';

export type { CatalogEntry };

export interface CatalogOptions {
  dir: string;
  stateDir: string;
  kinds: readonly ManifestKind[];
  settings: SettingsFile;
  log: Log;
  watch: boolean;
  /** Lets the skills that were written in the project import its other code. Never for a copy that is being judged. */
  sharesCode?: boolean | undefined;
  /** In a cluster, it is read in place of the project's own folders. */
  mirror?: Mirror | undefined;
  /** Without it, a skill whose schemas are in its code and not in the cache stays pending. */
  readSchemas?: ReadSchemas;
  /** Under test no call waits for approval, so a tool's `needsApproval` is no error. */
  skipsApproval?: boolean;
}

export interface Catalog {
  /** By id, then version. */
  entries(): CatalogEntry[];
  /** In ascending order. */
  versionsOf(id: string): readonly CatalogEntry[];
  /** Where a folder such as `skills/echo` lies on this machine. */
  pathOf(folder: string): string;
  /** For a kind that installs packages, and has no snapshot of its own. */
  readonly builder: Pick<Builder, 'buildPackages'>;
  /** Those that belong to no one skill. */
  readonly problems: Problem[];
  /** Waits for the schemas in code: those that a call to one skill needs, or else all. Undefined if they are known. */
  whenRead(id?: string): Promise<void> | undefined;
  /** As `whenRead` for all, but it also tries again those that failed. */
  readAgain(): Promise<void> | undefined;
  /** Checks every skill's code. It installs only the dependencies of code whose schemas are unread. */
  verify(id?: string): Promise<void>;
  /** Fires when an entry came, went or changed, or its problems did. Returns the function that unsubscribes. */
  onChange(listener: () => void): () => void;
  close(): Promise<void>;
}

const NONE: readonly CatalogEntry[] = [];
const SAVE_DELAY_MS = 2000;
/** A long reload lets calls through this often. */
const SLICE_MS = 10;

export async function openCatalog(options: CatalogOptions): Promise<Catalog> {
  const catalog = new FolderCatalog({ ...options, dir: resolve(options.dir), stateDir: resolve(options.stateDir) });
  await catalog.open();
  return catalog;
}

class FolderCatalog implements Catalog {
  readonly #options: CatalogOptions;
  readonly #services: EntryServices;
  readonly #manifests: DiskCache<ReadManifest>;
  readonly #shared: SharedCode | undefined;
  readonly #schemas: CodeSchemas;
  readonly #readings: Readings;
  readonly #listeners: Listeners;
  readonly #problemLog: ProblemLog;
  readonly #watcher: FolderWatcher | undefined;
  readonly #background: BackgroundBuilds | undefined;
  readonly #unsubscribe: () => void;
  readonly #byFolder = new Map<string, Entry>();
  /** Each entry's folder as it was read, before any was given another id. */
  #folders = new Map<string, ReadFolder>();
  readonly #safeguards = new LostSafeguards();
  #index: EntryIndex = new Map();
  /** The mirror's places, as they were when the entries were read. */
  #places: Mirror['places'] = new Map();
  #strays: Problem[] = [];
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
    this.#manifests = new DiskCache(join(cacheDir, 'manifests.json'), build);
    const placeOf = (folder: string): string => this.#placeOf(folder, this.#places);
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
    this.#services = {
      kinds,
      settings,
      builder,
      onChange: (folder) => this.#codeChanged(folder),
      onServe: (folder, digest) => this.#followSnapshot(folder, digest),
      ...(mirror && { placeOf }),
    };
    this.#schemas = new CodeSchemas({ cacheDir, build, builder, watch, skipsApproval: options.skipsApproval ?? false });
    this.#readings = new Readings({
      schemas: this.#schemas,
      readSchemas: options.readSchemas,
      watch,
      versionsOf: (id) => this.#index.get(id) ?? [],
      replace: (entry, read) => this.#inTurn(() => this.#replace(entry, read)),
    });
    mirror?.follow(() => {
      this.#enqueue(new Set(), true);
      return this.#updating;
    });
    this.#unsubscribe = settings.onChange(() => this.#enqueue(new Set([SKILLS]), false));
    if (!watch) return;
    this.#background = new BackgroundBuilds();
    if (mirror) return;
    this.#watcher = new FolderWatcher({
      dir,
      log,
      scopeOf: (folder, name) =>
        this.#skillAround(folder) ?? (!name || marksFolder(name) ? folder : `${folder}/${name}`),
      onChange: (scopes) => this.#enqueue(scopes, true),
    });
  }

  async open(): Promise<void> {
    this.#updating = this.#update(new Set([SKILLS]), false);
    await this.#updating;
    this.#save();
  }

  get problems(): Problem[] {
    const { settings } = this.#options;
    const unused = settingsForNoSkill(Object.keys(settings.current.skills), this.#index);
    return [...this.#strays, ...unused.map((finding) => settings.locate(finding))];
  }

  entries(): CatalogEntry[] {
    return [...this.#index.values()].flat();
  }

  versionsOf(id: string): readonly CatalogEntry[] {
    return this.#index.get(id) ?? NONE;
  }

  get builder(): Builder {
    return this.#services.builder;
  }

  pathOf(folder: string): string {
    return join(this.#placeOf(folder, this.#places), folder);
  }

  whenRead(id?: string): Promise<void> | undefined {
    return id === undefined ? this.#readings.forAll(false) : this.#readings.forSkill(id);
  }

  readAgain(): Promise<void> | undefined {
    return this.#readings.forAll(true);
  }

  async verify(id?: string): Promise<void> {
    await this.whenRead(id);
    const entries = this.#byFolder.values();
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
    this.#watcher?.close();
    this.#shared?.close();
    this.#save();
    await this.#services.builder.close();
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
    const { folder } = entry;
    const source = this.#folders.get(folder)?.source;
    if (!source || this.#byFolder.get(folder) !== entry) return;
    this.#byFolder.set(folder, await Entry.create(folder, { ...read }, entry, this.#services));
    this.#folders.set(folder, { source, read: (this.#byFolder.get(folder) as Entry).read });
    this.#reindex();
    this.#announce();
  }

  /** The schemas are those of the snapshot that serves, which changes when an edit fails to load or recovers. */
  #followSnapshot(folder: string, digest: string): void {
    const entry = this.#byFolder.get(folder);
    const base = this.#schemas.baseOf(folder);
    if (!base || !entry?.read.snapshot || entry.read.snapshot === digest) return;
    void this.#inTurn(() => this.#replace(entry, { ...base, unread: 'pending' }));
  }

  #reindex(): void {
    this.#index = indexEntries(this.#byFolder.values());
    this.#readings.follow(this.#byFolder.values());
  }

  /** Reads the scopes again, then swaps in all that changed at once. */
  async #update(noticed: Set<string>, edited: boolean): Promise<void> {
    // A change may have been noticed before its folder was known to be a skill.
    const scopes = new Set(Array.from(noticed, (scope) => this.#skillAround(scope) ?? scope));
    const { kinds, settings, mirror } = this.#options;
    const places = mirror?.places ?? this.#places;
    for (const folder of [...places.keys(), ...this.#places.keys()])
      if (places.get(folder) !== this.#places.get(folder)) scopes.add(folder);
    const inScope = (path: string): boolean => path !== '' && (scopes.has(path) || inScope(parentOf(path)));
    const found = mirror
      ? [...places].flatMap(([folder, dir]) =>
          inScope(folder) ? discover(folder, false, { dir, enter: undefined }) : [],
        )
      : this.#discoverOwn(scopes, inScope);

    const fresh = new Map<string, { entry: Entry; source: SkillFolder }>();
    const reading = { kinds, cache: this.#manifests, maxBytes: settings.current.limits.manifest_bytes };
    const pause = pauser(SLICE_MS);
    const folders = new Map([...this.#folders].filter(([folder]) => !inScope(folder)));
    const noticedProblems = found.flatMap(({ problems }) => problems);
    this.#schemas.beginPass();
    for (const source of found.flatMap(({ skills }) => skills)) {
      const { folder } = source;
      const options = { ...reading, dir: this.#placeOf(folder, places) };
      const read = await this.#schemas.complete(source, await readManifest(source, options), options);
      if (source.nested && !read.manifest) noticedProblems.push(...asSampleWarnings(folder, read));
      else folders.set(folder, { source, read });
      await pause();
    }
    const renamed = renameNamesakes(folders.values());
    for (const [folder, { source, read: written }] of folders) {
      const read = renamed.get(folder) ?? written;
      if (!inScope(folder) && this.#byFolder.get(folder)?.read === read) continue;
      fresh.set(folder, {
        entry: await Entry.create(
          folder,
          this.#safeguards.check(source, read),
          this.#byFolder.get(folder),
          this.#services,
        ),
        source,
      });
      await pause();
    }

    this.#places = places;
    this.#folders = folders;
    let changed = false;
    for (const [folder, { code }] of this.#byFolder) {
      if (!inScope(folder) || fresh.get(folder)?.entry.code === code) continue;
      code.discard();
      this.#byFolder.delete(folder);
      changed = true;
    }
    for (const [folder, { entry, source }] of fresh) {
      changed ||= this.#byFolder.get(folder) !== entry;
      this.#byFolder.set(folder, entry);
      if (!entry.read.manifest || !entry.kind?.traits.sandboxed) continue;
      // Also when only the settings changed: renewing the watchers drops the events that they had not delivered.
      entry.code.invalidate(this.#schemas.baseOf(folder)?.manifest ?? entry.read.manifest, source.children);
      this.#background?.add(entry.code, edited);
    }
    const strays = [...this.#strays.filter(({ file }) => !inScope(file)), ...noticedProblems];
    changed ||= JSON.stringify(strays) !== JSON.stringify(this.#strays);
    this.#strays = strays;
    if (changed) this.#reindex();
    if (changed || !edited) this.#announce();
  }

  #discoverOwn(scopes: Set<string>, inScope: (path: string) => boolean): Discovery[] {
    const { dir } = this.#options;
    const watcher = this.#watcher;
    watcher?.removeWhere(inScope);
    const enter = watcher && ((folder: string) => watcher.add(folder));
    return [...scopes]
      .filter((scope) => !inScope(parentOf(scope)))
      .map((scope) => discover(scope, this.#enclosureOf(scope), { dir, enter }));
  }

  #enclosureOf(folder: string): Enclosure {
    const outer = this.#skillAround(parentOf(folder));
    if (outer === undefined) return false;
    const hasManifest = this.#folders.get(outer)?.source.children.some(({ name }) => name === MANIFEST);
    return hasManifest ? 'manifest' : this.#enclosureOf(outer) || 'instructions';
  }

  #placeOf(folder: string, places: Mirror['places']): string {
    const { dir, stateDir, mirror } = this.#options;
    if (!mirror) return dir;
    // No skills lie in the state folder, so one that the cluster lacks is never read from the project instead.
    return folder === '' ? stateDir : (places.get(folder) ?? this.#placeOf(parentOf(folder), places));
  }

  #announce(): void {
    if (this.#options.watch) {
      this.#problemLog.update([{ problems: this.problems }, ...this.#byFolder.values()]);
      this.#saveTimer ??= setTimeout(() => this.#save(), SAVE_DELAY_MS).unref();
    }
    this.#listeners.notify();
  }

  #codeChanged(folder: string): void {
    const entry = this.#byFolder.get(folder);
    if (this.#closed || !entry) return;
    if (this.#options.watch) this.#problemLog.add({ id: entry.id, problems: entry.code.problems });
    this.#listeners.notify();
  }

  #skillAround(path: string): string | undefined {
    if (path === '') return undefined;
    return this.#byFolder.has(path) ? path : this.#skillAround(parentOf(path));
  }

  #save(): void {
    clearTimeout(this.#saveTimer);
    this.#saveTimer = undefined;
    this.#shared?.save();
    this.#manifests.save(() => Array.from(this.#byFolder.values(), ({ read }) => read.digest));
    this.#schemas.save(() => [...this.#byFolder.values()]);
    this.#services.builder.verdicts.save(() => Array.from(this.#byFolder.values(), ({ code }) => code.digest));
  }
}
