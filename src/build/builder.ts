import { existsSync, readFileSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DAY_MS } from '../core/durations.js';
import type { Manifest } from '../core/manifest.js';
import type { Problem } from '../core/problem.js';
import type { Snapshot } from '../core/skill.js';
import { DiskCache } from '../store/disk-cache.js';
import { openStateFolder } from '../store/state-folder.js';
import { BuildCache } from './build-cache.js';
import { BuildFailure } from './build-failure.js';
import type { Compiled } from './compile.js';
import { INSTALLATIONS, Installations, type InstallationsOptions } from './installations.js';
import { SharedWork } from './shared-work.js';
import { type Source, type SourceOptions, SourceReader } from './source-reader.js';
import { translate } from './translate.js';

export interface BuilderOptions extends SourceOptions, InstallationsOptions {
  cacheDir: string;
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
  readonly #sources: SourceReader;
  readonly #snapshots: BuildCache;
  readonly #installations: Installations;
  readonly #publishing = new SharedWork();
  readonly #closing = new AbortController();

  constructor(options: BuilderOptions) {
    this.#options = options;
    this.verdicts = new DiskCache(join(options.cacheDir, 'code.json'), options.build);
    // What this machine resolved by itself, as for `check`, must not stand in for what a cluster agreed on.
    const cacheRoot = options.mirror ? join(options.stateDir, 'cluster') : options.stateDir;
    this.#snapshots = new BuildCache(join(cacheRoot, 'snapshots'), 7 * DAY_MS);
    this.#installations = new Installations(join(cacheRoot, INSTALLATIONS), options, this.#closing.signal);
    this.#sources = new SourceReader(options);
  }

  read(folder: string, manifest: Manifest | undefined, place?: string): Promise<Source> {
    return this.#sources.read(folder, manifest, place);
  }

  /** A snapshot with no code, of the packages that a requirements.txt or package.json lists. It is held until the close. */
  async buildPackages(entry: string, text: string): Promise<Snapshot> {
    return (await this.build(await this.#sources.ofPackages(entry, text), () => {})).snapshot;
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
    await this.#publishing.settled();
    await Promise.all([this.#snapshots.close(), this.#installations.close()]);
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
    await this.#publishing.once(digest, async () => {
      const { files, entry, warnings, plan } = await translate(source);
      const path = this.#snapshots.pathOf(digest);
      // A folder without a label is incomplete, as after a power cut.
      if (existsSync(path) && !this.#labelOf(digest)) await rm(path, { recursive: true, force: true });
      await this.#snapshots.publish(digest, async (draft) => {
        const root = join(draft, 'files');
        for (const folder of new Set(Array.from(files.keys(), dirname)))
          await mkdir(join(root, folder), { recursive: true });
        for (const [name, content] of files) await writeFile(join(root, name), content, { mode: modeOf(content) });
        if (plan) warnings.push(...(await this.#installations.addTo(root, plan)));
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
}
