import type { Settings } from '../config/settings.js';
import { messageOf } from '../core/errors.js';
import type { Manifest } from '../core/manifest.js';
import type { Problem } from '../core/problem.js';
import type { Python } from '../sandbox/python/find-python.js';
import { digestOf } from '../store/digest.js';
import { BuildFailure } from './build-failure.js';
import { PACKAGE } from './package-file.js';
import type { Gathered, SharedCode } from './shared/shared-code.js';
import { type Files, readSource, withEntry } from './source.js';

export interface SourceOptions {
  /** The digest of Skillyard's own code. */
  build: string;
  settings(): Settings;
  /** What stands in for the project's folder, for this skill. */
  placeOf(folder: string): string;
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

const FIND_AGAIN_MS = 4000;

/** Collects what a snapshot is made of, and gives it the digest that names the snapshot. */
export class SourceReader {
  readonly #options: SourceOptions;
  #python: Promise<Python> | undefined;

  constructor(options: SourceOptions) {
    this.#options = options;
  }

  async read(folder: string, manifest: Manifest | undefined, place = this.#options.placeOf(folder)): Promise<Source> {
    const server = manifest?.mcp?.server;
    const read = server
      ? { ...(await import('./server-files.js')).serverFiles(server), warnings: [] }
      : await this.#readOwn(place, folder, manifest?.entry);
    const usesPython = read.entry.endsWith('.py') || server?.registry === 'pypi';
    return this.#sourceOf({ ...read, installScripts: manifest?.install_scripts }, usesPython);
  }

  /** `entry` is requirements.txt or package.json, and `text` its content. */
  ofPackages(entry: string, text: string): Promise<Source> {
    return this.#sourceOf({ files: new Map([[entry, Buffer.from(text)]]), entry, warnings: [] }, entry !== PACKAGE);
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
}
