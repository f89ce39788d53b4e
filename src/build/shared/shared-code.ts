import { realpathSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, posix, relative, sep } from 'node:path';
import { isError } from '../../config/yaml/finding.js';
import { DEFAULT_ENTRIES, isLeftOut } from '../../core/layout.js';
import type { Problem } from '../../core/problem.js';
import type { DiskCache } from '../../store/disk-cache.js';
import { BuildFailure } from '../build-failure.js';
import { leavesFolder, SHARED_ENTRY, SHARED_PYTHON_ENTRY, splitEntry } from '../entry.js';
import { dependenciesOf, PACKAGE, packageFileOf } from '../package-file.js';
import { type Files, SCRIPT } from '../source.js';
import { Disk, type DiskState, isInside } from './disk.js';
import { findRoot } from './find-root.js';
import type { Limits } from './gathering.js';
import { foreignOrigin } from './origin.js';
import { PathWatcher } from './path-watcher.js';
import type { Remember } from './scan-imports.js';

export interface SharedCodeOptions {
  dir: string;
  limits(): Limits;
  /** Keeps scanned imports and locked versions between starts. */
  cache?: DiskCache<unknown> | undefined;
  /** With this, the workspace is watched, and it is told the folders of the skills that an edit concerns. */
  onChange?: ((folders: Set<string>) => void) | undefined;
}

export interface Gathered {
  /** All that the skill needs, so that it builds in any project. */
  files: Files;
  /** Where each file that was taken really lies, relative to the skill's folder. */
  origins?: Record<string, string> | undefined;
  /** The absolute paths that the result rests on, missing ones included. */
  outside?: (() => string[]) | undefined;
  warnings: Problem[];
}

interface Opened {
  project: string;
  inWorkspace: boolean;
  state: DiskState;
  watcher: PathWatcher | undefined;
}

/** A save is several events. */
const QUIET_MS = 40;
const SPECIFIER = /\b(?:from|import|require)\s*(?:\(\s*)?(?:\/\*[^*]*\*\/\s*)?['"`]([^'"`\n]+)/g;

/** Gives the skills that were written in a project the code that they import from it, or from its workspace. */
export class SharedCode {
  readonly #options: SharedCodeOptions;
  readonly #readers = new Map<string, Disk>();
  readonly #computed = new Map<string, Promise<unknown>>();
  readonly #changed = new Set<string>();
  /** The skills that are served from the cache and not gathered yet, and one reader for all that they rest on. */
  #ungathered: { folders: Set<string>; disk: Disk } | undefined;
  #opened: Opened | undefined;
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(options: SharedCodeOptions) {
    this.#options = options;
  }

  /** `own` are the files of `folder`, and `more` those to follow besides the entry. Throws a `BuildFailure`. */
  async gather(folder: string, own: Files, stated: string | undefined, more: string[] = []): Promise<Gathered> {
    const entry = stated ?? DEFAULT_ENTRIES.find((name) => own.has(name));
    this.#readers.delete(folder);
    this.#ungathered?.folders.delete(folder);
    if (entry === undefined || !mayShare(own, entry, () => this.#open().inWorkspace))
      return { files: own, warnings: [] };
    const { project, state } = this.#open();
    const disk = new Disk(state);
    this.#readers.set(folder, disk);
    const alone = { files: own, warnings: [], outside: () => disk.basis() };
    const path = join(project, folder);
    const skill = disk.real(path);
    const hidden = relative(state.root, skill)
      .split(sep)
      .some((name) => isLeftOut(name) && !/^\.\.\d{4}_/.test(name));
    if (!isInside(state.root, skill) || hidden) return alone;
    if (foreignOrigin(disk, project, path) ?? foreignOrigin(disk, project, skill)) return alone;

    const { Gathering } = await import('./gathering.js');
    const into = new Gathering({ disk, project, skill, remember: this.#remember, limits: this.#options.limits() }, own);
    const Gatherer = splitEntry(entry).file.endsWith('.py')
      ? (await import('./gather-python.js')).PythonGatherer
      : (await import('./gather-scripts.js')).ScriptGatherer;
    await new Gatherer(into).gather(entry, more);
    if (into.problems.some(isError)) throw new BuildFailure(into.problems);
    const origins = Object.keys(into.origins).length > 0 ? into.origins : undefined;
    return { ...alone, files: into.files, origins, warnings: into.problems };
  }

  /** Until the folder is gathered, an edit to any of these paths concerns it. They are from an earlier `outside`. */
  watch(folder: string, paths: readonly string[]): void {
    if (!this.#options.onChange) return;
    this.#ungathered ??= { folders: new Set(), disk: new Disk(this.#open().state) };
    if (!this.#readers.has(folder)) this.#ungathered.folders.add(folder);
    for (const path of paths) this.#ungathered.disk.watch(path);
  }

  /** Whether anything outside the folder had a say in what was last gathered for it. */
  looksOutside(folder: string): boolean {
    return this.#readers.has(folder);
  }

  save(): void {
    this.#options.cache?.save(() => this.#computed.keys());
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    this.#opened?.watcher?.close();
  }

  readonly #remember: Remember = <Value>(digest: string, compute: () => Value | Promise<Value>) => {
    const { cache } = this.#options;
    const work = async (): Promise<unknown> => {
      const known = cache?.get(digest);
      if (known !== undefined) return known;
      const value = await compute();
      cache?.set(digest, value);
      return value;
    };
    let value = this.#computed.get(digest);
    if (!value) {
      value = work();
      this.#computed.set(digest, value);
      value.catch(() => this.#computed.delete(digest));
    }
    return value as Promise<Value>;
  };

  #open(): Opened {
    if (this.#opened) return this.#opened;
    const project = realpathSync.native(this.#options.dir);
    const watcher =
      this.#options.onChange && !this.#closed ? new PathWatcher((path) => this.#noticed(path)) : undefined;
    const root = findRoot(project);
    const onLook = (path: string): void => watcher?.add(path);
    const state = { root: root ?? project, project, remembered: new Map(), onLook };
    this.#opened = { project, inWorkspace: root !== undefined, state, watcher };
    return this.#opened;
  }

  #noticed(path: string): void {
    this.#opened?.state.remembered.clear();
    this.#changed.add(path);
    this.#timer ??= setTimeout(() => {
      const verdicts = new Map<Disk, boolean>();
      const concerned = [...this.#readers].filter(([, disk]) => disk.restsOn(this.#changed, verdicts));
      const folders = new Set(concerned.map(([folder]) => folder));
      if (this.#ungathered?.disk.restsOn(this.#changed, verdicts)) {
        for (const folder of this.#ungathered.folders) folders.add(folder);
        // Their reload watches anew those that the edit did not concern.
        this.#ungathered = undefined;
      }
      this.#timer = undefined;
      this.#changed.clear();
      if (folders.size > 0) this.#options.onChange?.(folders);
    }, QUIET_MS).unref();
  }
}

/** A quick look at the skill's own text. It errs only towards yes. */
function mayShare(own: Files, entry: string, inWorkspace: () => boolean): boolean {
  const { file } = splitEntry(entry);
  // A package holds its entry already.
  if (leavesFolder(file)) return !own.has(SHARED_ENTRY) && !own.has(SHARED_PYTHON_ENTRY);
  if (!own.has(file)) return false;
  if (file.endsWith('.py')) return true;
  const declared = dependenciesOf(packageFileOf(own, PACKAGE));
  if (declared.some(([, range]) => /^\s*(file:|link:|portal:|workspace:|catalog:|\.)/.test(String(range)))) return true;
  if (declared.length > 0 && inWorkspace()) return true;
  const isKnown = (specifier: string): boolean =>
    isBuiltin(specifier) || declared.some(([name]) => `${specifier}/`.startsWith(`${name}/`));
  for (const [name, content] of own) {
    for (const [, specifier = ''] of SCRIPT.test(name) ? content.toString().matchAll(SPECIFIER) : []) {
      if (specifier.startsWith('.') ? leavesFolder(posix.join(posix.dirname(name), specifier)) : !isKnown(specifier))
        return true;
    }
  }
  return false;
}
