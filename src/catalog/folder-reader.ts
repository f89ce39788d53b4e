import type { SettingsFile } from '../config/settings-file.js';
import { MANIFEST, parentOf } from '../core/layout.js';
import type { Log } from '../core/log.js';
import { pauser } from '../core/pauser.js';
import type { Problem } from '../core/problem.js';
import type { DiskCache } from '../store/disk-cache.js';
import type { Mirror } from '../store/mirror.js';
import type { CodeSchemas } from './code-schemas/code-schemas.js';
import { type Discovery, discover, type Enclosure, marksFolder } from './discover.js';
import type { ReadFolder } from './distinct-ids.js';
import { FolderWatcher } from './folder-watcher.js';
import type { ManifestKind } from './manifest/manifest-kind.js';
import { asSampleWarnings, type ReadManifest, readManifest } from './manifest/manifest-reader.js';

export interface FolderReaderOptions {
  dir: string;
  stateDir: string;
  kinds: readonly ManifestKind[];
  settings: SettingsFile;
  log: Log;
  mirror?: Mirror | undefined;
  cache: DiskCache<ReadManifest>;
  schemas: CodeSchemas;
  /** With this, the project's folders are watched, and it is told the scopes to read again. */
  onChange: ((scopes: Set<string>) => void) | undefined;
}

/** All the folders, after some were read again. */
export interface Pass {
  /** Whether the path was read again. */
  inScope: (path: string) => boolean;
  folders: Map<string, ReadFolder>;
  places: Mirror['places'];
  strays: Problem[];
}

/** A long reload lets calls through this often. */
export const SLICE_MS = 10;

/** Finds the skills' folders, in the project or in a cluster's mirror, and reads their manifests. */
export class FolderReader {
  /** The problems that belong to no one skill. */
  strays: Problem[] = [];
  readonly #options: FolderReaderOptions;
  readonly #watcher: FolderWatcher | undefined;
  /** Each folder as it was read, before any was given another id. */
  #folders = new Map<string, ReadFolder>();
  /** The mirror's places, as they were when the folders were read. */
  #places: Mirror['places'] = new Map();

  constructor(options: FolderReaderOptions) {
    const { dir, log, onChange } = options;
    this.#options = options;
    const scopeOf = (folder: string, name: string | null | undefined): string =>
      this.#skillAround(folder) ?? (!name || marksFolder(name) ? folder : `${folder}/${name}`);
    this.#watcher = onChange && new FolderWatcher({ dir, log, scopeOf, onChange });
  }

  /** Its result counts only once it is adopted. */
  async read(noticed: Set<string>): Promise<Pass> {
    const { kinds, settings, mirror, cache, schemas } = this.#options;
    // A change may have been noticed before its folder was known to be a skill.
    const scopes = new Set(Array.from(noticed, (scope) => this.#skillAround(scope) ?? scope));
    const places = mirror?.places ?? this.#places;
    for (const folder of [...places.keys(), ...this.#places.keys()])
      if (places.get(folder) !== this.#places.get(folder)) scopes.add(folder);
    const inScope = (path: string): boolean => path !== '' && (scopes.has(path) || inScope(parentOf(path)));
    const found = mirror ? discoverMirrored(places, inScope) : this.#discoverOwn(scopes, inScope);

    const folders = new Map([...this.#folders].filter(([folder]) => !inScope(folder)));
    const strays = [...this.strays.filter(({ file }) => !inScope(file)), ...found.flatMap(({ problems }) => problems)];
    const maxBytes = settings.current.limits.manifest_bytes;
    const pause = pauser(SLICE_MS);
    schemas.beginPass();
    for (const source of found.flatMap(({ skills }) => skills)) {
      const options = { kinds, cache, maxBytes, dir: this.placeOf(source.folder, places) };
      const read = await schemas.complete(source, await readManifest(source, options), options);
      if (source.nested && !read.manifest) strays.push(...asSampleWarnings(source.folder, read));
      else folders.set(source.folder, { source, read });
      await pause();
    }
    return { inScope, folders, places, strays };
  }

  /** Says whether the strays have changed. */
  adopt({ folders, places, strays }: Pass): boolean {
    const changed = JSON.stringify(strays) !== JSON.stringify(this.strays);
    this.#folders = folders;
    this.#places = places;
    this.strays = strays;
    return changed;
  }

  /** The schemas in a folder's code have been read, or must be read again. */
  amend(folder: string, read: ReadManifest): void {
    const source = this.#folders.get(folder)?.source;
    if (source) this.#folders.set(folder, { source, read });
  }

  /** What stands in for the project's folder, for this skill. */
  placeOf(folder: string, places = this.#places): string {
    const { dir, stateDir, mirror } = this.#options;
    if (!mirror) return dir;
    // No skills lie in the state folder, so one that the cluster lacks is never read from the project instead.
    return folder === '' ? stateDir : (places.get(folder) ?? this.placeOf(parentOf(folder), places));
  }

  save(): void {
    this.#options.cache.save(() => Array.from(this.#folders.values(), ({ read }) => read.digest));
  }

  close(): void {
    this.#watcher?.close();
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

  #skillAround(path: string): string | undefined {
    if (path === '') return undefined;
    return this.#folders.has(path) ? path : this.#skillAround(parentOf(path));
  }
}

function discoverMirrored(places: Mirror['places'], inScope: Pass['inScope']): Discovery[] {
  return [...places].flatMap(([folder, dir]) =>
    inScope(folder) ? discover(folder, false, { dir, enter: undefined }) : [],
  );
}
