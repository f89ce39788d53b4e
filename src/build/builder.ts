import { setMaxListeners } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Settings } from '../config/settings.js';
import { DAY_MS } from '../core/durations.js';
import { messageOf } from '../core/errors.js';
import type { Manifest } from '../core/manifest.js';
import type { Problem } from '../core/problem.js';
import type { Snapshot } from '../core/skill.js';
import { linkTree } from '../sandbox/confine/file-tree.js';
import type { Python } from '../sandbox/python/find-python.js';
import { digestOf } from '../store/digest.js';
import { DiskCache } from '../store/disk-cache.js';
import type { Mirror } from '../store/mirror.js';
import { openStateFolder } from '../store/state-folder.js';
import { BuildCache } from './build-cache.js';
import { BuildFailure } from './build-failure.js';
import type { Compiled } from './compile.js';
import { PACKAGE } from './package-file.js';
import type { Gathered, SharedCode } from './shared/shared-code.js';
import { type Files, readSource, withEntry } from './source.js';
import { type Dependencies, translate } from './translate.js';

export interface BuilderOptions {
  dir: string;
  stateDir: string;
  cacheDir: string;
  /** The digest of Skillyard's own code. */
  build: string;
  settings(): Settings;
  /** What stands in for the project's folder, for this skill. */
  placeOf(folder: string): string;
  mirror: Pick<Mirror, 'agreeOnLock'> | undefined;
  /** Without it, no skill takes anything from outside its folder. */
  shared?: SharedCode | undefined;
}

export interface Source extends Pick<Gathered, 'origins' | 'outside'> {
  digest: string;
  sourceDigest: string;
  files: Files;
  entry: string;
  python?: Python | undefined;
  installScripts?: string[] | undefined;
  warnings: Problem[];
}

export interface Built {
  snapshot: Snapshot;
  warnings: Problem[];
  /** Releases the hold that keeps the snapshot from being removed. */
  retire(): void;
}

/** Lies beside a snapshot's files. */
interface Label extends Pick<Compiled, 'entry' | 'warnings'> {
  /** The key of the installation that it uses, where it holds no links to that. */
  installation?: string | undefined;
}

const FIND_AGAIN_MS = 4000;
const PROGRAM_STARTS = ['#!', '\x7fELF'];

/** Packages and checkouts lose modes, so the content says what can be run. The sandbox lets only a tree run it. */
function modeOf(content: Buffer): number {
  const start = content.toString('latin1', 0, 4);
  return PROGRAM_STARTS.some((magic) => start.startsWith(magic)) ? 0o555 : 0o444;
}

/** Turns a skill's folder into a snapshot. Its methods reject with a `BuildFailure` where the skill is at fault. */
export class Builder {
  readonly verdicts: DiskCache<Problem[]>;
  readonly #options: BuilderOptions;
  readonly #snapshots: BuildCache;
  readonly #installations: BuildCache;
  readonly #running = new Map<string, Promise<void>>();
  readonly #closing = new AbortController();
  /** At most two installations run at once, since each npm is a large process. */
  readonly #lanes = [Promise.resolve(), Promise.resolve()];
  #python: Promise<Python> | undefined;

  constructor(options: BuilderOptions) {
    this.#options = options;
    this.verdicts = new DiskCache(join(options.cacheDir, 'code.json'), options.build);
    // What this machine resolved by itself, as for `check`, must not stand in for what a cluster agreed on.
    const cacheRoot = options.mirror ? join(options.stateDir, 'cluster') : options.stateDir;
    this.#snapshots = new BuildCache(join(cacheRoot, 'snapshots'), 7 * DAY_MS);
    this.#installations = new BuildCache(join(cacheRoot, 'dependencies'), 30 * DAY_MS);
    setMaxListeners(0, this.#closing.signal);
  }

  async read(folder: string, manifest: Manifest | undefined, place = this.#options.placeOf(folder)): Promise<Source> {
    const server = manifest?.mcp?.server;
    const read = server
      ? { ...(await import('./server-files.js')).serverFiles(server), warnings: [] }
      : await this.#readOwn(place, folder, manifest?.entry);
    const usesPython = read.entry.endsWith('.py') || server?.registry === 'pypi';
    return this.#sourceOf({ ...read, installScripts: manifest?.install_scripts }, usesPython);
  }

  /** A snapshot with no code, of the packages that a requirements.txt or package.json lists. It is held until the close. */
  async buildPackages(entry: string, text: string): Promise<Snapshot> {
    const files = new Map([[entry, Buffer.from(text)]]);
    const source = await this.#sourceOf({ files, entry, warnings: [] }, entry !== PACKAGE);
    return (await this.build(source, () => {})).snapshot;
  }

  async #sourceOf(read: Omit<Source, 'digest' | 'sourceDigest'>, usesPython: boolean): Promise<Source> {
    const { files, entry, installScripts } = read;
    // `engines` and optional dependencies make the outcome depend on the machine.
    const machine = files.has(PACKAGE) ? `${process.version} ${process.platform} ${process.arch}` : '';
    const python = usesPython ? await this.#findPython(entry) : undefined;
    const sourceDigest = digestOf([entry, ...[...files].flat()]);
    const digest = digestOf([
      this.#options.build,
      machine,
      python?.version ?? '',
      python?.executable ?? '',
      sourceDigest,
      ...(installScripts ? [JSON.stringify(installScripts)] : []),
    ]);
    return { ...read, digest, sourceDigest, python };
  }

  /** The problems that building would meet, short of installing. */
  async check(source: Source): Promise<Problem[]> {
    let problems = this.verdicts.get(source.digest);
    if (problems) return problems;
    try {
      problems = this.#labelOf(source.digest)?.warnings ?? (await translate(source)).warnings;
    } catch (error) {
      if (!(error instanceof BuildFailure)) throw error;
      problems = error.problems;
    }
    this.verdicts.set(source.digest, problems);
    return problems;
  }

  /** `onLost` is told when a snapshot that is about to be used has gone from the disk. */
  async build(source: Source, onLost: () => void): Promise<Built> {
    const { digest, sourceDigest } = source;
    const cache = this.#snapshots;
    this.#closing.signal.throwIfAborted();
    if (!existsSync(this.#options.stateDir)) openStateFolder(this.#options.dir);
    const release = cache.hold(digest);
    try {
      const { entry, warnings, installation } = this.#labelOf(digest) ?? (await this.#publish(source));
      const holdPackages = (): (() => void) => (installation ? this.#installations.hold(installation) : () => {});
      const releasePackages = holdPackages();
      const packages = installation && join(this.#installations.pathOf(installation), 'node_modules');
      const retire = (): void => {
        release();
        releasePackages();
        cache.retire(digest);
      };
      const path = join(cache.pathOf(digest), 'files');
      const pin = (): (() => void) => {
        const isWhole = existsSync(join(path, entry)) && (!packages || existsSync(packages));
        const holds = isWhole ? [cache.hold(digest), holdPackages()] : [];
        if (!isWhole) onLost();
        return () => holds.forEach((unpin) => unpin());
      };
      return {
        snapshot: {
          digest,
          sourceDigest,
          path,
          entry,
          packages,
          origins: source.origins,
          python: source.python?.executable,
          pin,
        },
        warnings,
        retire,
      };
    } catch (error) {
      release();
      throw error;
    }
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error('Skillyard is shutting down'));
    await Promise.allSettled(this.#running.values());
    await Promise.all([this.#snapshots.close(), this.#installations.close()]);
  }

  async #readOwn(
    place: string,
    folder: string,
    stated: string | undefined,
  ): Promise<Omit<Source, 'digest' | 'sourceDigest'>> {
    const { files, warnings } = await readSource(place, folder, this.#options.settings().limits);
    const gathered = (await this.#options.shared?.gather(folder, files, stated)) ?? { files, warnings: [] };
    return { ...gathered, ...withEntry(gathered.files, stated), warnings: [...warnings, ...gathered.warnings] };
  }

  async #findPython(file: string): Promise<Python> {
    const { findPython, PYTHON_FIX } = await import('../sandbox/python/find-python.js');
    return (this.#python ??= findPython().catch((error: unknown) => {
      setTimeout(() => (this.#python = undefined), FIND_AGAIN_MS).unref();
      throw error;
    })).catch((error: unknown) => {
      throw BuildFailure.of(file, messageOf(error), PYTHON_FIX, true);
    });
  }

  #labelOf(digest: string): Label | undefined {
    try {
      const path = this.#snapshots.pathOf(digest);
      const label = JSON.parse(readFileSync(join(path, 'label.json'), 'utf8')) as Label;
      const installed = !label.installation || existsSync(this.#installations.pathOf(label.installation));
      return installed && existsSync(join(path, 'files', label.entry)) ? label : undefined;
    } catch {
      return undefined;
    }
  }

  async #publish(source: Source): Promise<Label> {
    const { digest } = source;
    await this.#once(digest, async () => {
      const { files, entry, warnings, plan } = await translate(source);
      const path = this.#snapshots.pathOf(digest);
      // A folder without a label is incomplete, as after a power cut.
      if (existsSync(path) && !this.#labelOf(digest)) await rm(path, { recursive: true, force: true });
      await this.#snapshots.publish(digest, async (draft) => {
        const root = join(draft, 'files');
        for (const folder of new Set(Array.from(files.keys(), dirname)))
          await mkdir(join(root, folder), { recursive: true });
        for (const [name, content] of files) await writeFile(join(root, name), content, { mode: modeOf(content) });
        if (plan) warnings.push(...(await this.#addDependencies(plan, root)));
        if (plan?.inspect) this.verdicts.set(digest, warnings);
        await writeFile(
          join(draft, 'label.json'),
          JSON.stringify({ entry, warnings, installation: plan?.common ? plan.key : undefined }),
        );
      });
    });
    const label = this.#labelOf(digest);
    if (!label) throw new Error('the snapshot was removed as it was made');
    return label;
  }

  /** Gives the warnings that only the installation shows. */
  async #addDependencies(plan: Dependencies, root: string): Promise<Problem[]> {
    const { dir, stateDir, mirror } = this.#options;
    const settings = this.#options.settings();
    const options = { limits: settings.limits, signal: this.#closing.signal, mirror, dir, stateDir, settings };
    const cache = this.#installations;
    const release = cache.hold(plan.key);
    try {
      if (!existsSync(cache.pathOf(plan.key))) {
        await this.#once(plan.key, () =>
          this.#inTurn(() => cache.publish(plan.key, (draft) => plan.install(draft, options))),
        );
      }
      if (!plan.common) {
        await mkdir(join(root, plan.folder));
        // Hard links cost no space, and outlive the installation that they came from.
        await linkTree(join(cache.pathOf(plan.key), plan.folder), join(root, plan.folder), () => true);
      }
      return (await plan.inspect?.(cache.pathOf(plan.key))) ?? [];
    } finally {
      release();
    }
  }

  /** Skills with the same code or dependencies share the work. */
  #once(key: string, work: () => Promise<void>): Promise<void> {
    const running = this.#running.get(key) ?? work().finally(() => this.#running.delete(key));
    this.#running.set(key, running);
    return running;
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    const turn = (this.#lanes.shift() ?? Promise.resolve()).then(work);
    this.#lanes.push(turn.catch(() => {}));
    return turn;
  }
}
