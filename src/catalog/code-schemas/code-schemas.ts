import { join, posix } from 'node:path';
import type { Builder } from '../../build/builder.js';
import { splitEntry } from '../../build/entry.js';
import type { FolderCode } from '../../build/folder-code.js';
import type { SharedCode } from '../../build/shared/shared-code.js';
import type { Source } from '../../build/source-reader.js';
import { isError, problemIn } from '../../config/yaml/finding.js';
import { messageOf } from '../../core/errors.js';
import type { Exported } from '../../core/messages.js';
import type { Problem } from '../../core/problem.js';
import type { Skill, Snapshot } from '../../core/skill.js';
import { LoadFailure } from '../../sandbox/process/failures.js';
import { DiskCache } from '../../store/disk-cache.js';
import type { SkillFolder } from '../discover.js';
import { kindIn } from '../manifest/manifest-kind.js';
import { type ReadManifest, type ReadOptions, readWithExported } from '../manifest/manifest-reader.js';
import { signInFiles, signInFolder } from './signs.js';
import { Stamper, type Stamps } from './stamps.js';

/** Imports a snapshot in the sandbox, and gives what the guest says of it. */
export type ReadSchemas = (skill: Skill, snapshot: Snapshot) => Promise<unknown>;

export interface CodeSchemasOptions {
  cacheDir: string;
  build: string;
  builder: Pick<Builder, 'read'>;
  shared: Pick<SharedCode, 'watch'> | undefined;
  watch: boolean;
  /** Under test no call waits for approval, so none is asked for. */
  skipsApproval: boolean;
}

/** What a folder came to when its manifest had the digest `yaml` and its files these stamps. */
interface Known {
  yaml: string | undefined;
  stamps: Stamps;
  /** Absent where the code shows no sign of a schema. */
  read?: ReadManifest | undefined;
}

/** A folder whose code may have schemas. */
interface Subject {
  source: SkillFolder;
  options: ReadOptions;
  /** Of skill.yaml alone. */
  base: ReadManifest;
  /** Its files as they were last looked at, unless stamps made that needless. */
  seen?: { digest: string; stamps: Stamps | undefined };
}

/** A reading that failed after this long may have failed only because the machine was busy. */
const SLOW_MS = 5000;

/** Completes manifests with the schemas that their code exports, and remembers them on disk. */
export class CodeSchemas {
  readonly #options: CodeSchemasOptions;
  readonly #byFolder: DiskCache<Known>;
  readonly #bySnapshot: DiskCache<Exported>;
  readonly #subjects = new Map<string, Subject>();
  readonly #stamper: Stamper;

  constructor(options: CodeSchemasOptions) {
    this.#options = options;
    this.#byFolder = new DiskCache(join(options.cacheDir, 'schemas.json'), options.build);
    this.#bySnapshot = new DiskCache(join(options.cacheDir, 'exports.json'), options.build);
    this.#stamper = new Stamper(new DiskCache(join(options.cacheDir, 'stamps.json'), options.build));
  }

  /** Call it before each pass over the skills. */
  beginPass(): void {
    this.#stamper.forget();
  }

  /** Starts no process. Gives `read` itself if the code has no schemas, and an `unread` one if they are not known. */
  async complete(source: SkillFolder, read: ReadManifest, options: ReadOptions): Promise<ReadManifest> {
    const { folder, children } = source;
    const base = read.undescribed ?? read;
    const { manifest } = base;
    this.#subjects.delete(folder);
    if (!manifest || !kindIn(options.kinds, manifest).traits.ownCode) return read;
    const root = `${options.dir}/${folder}`;
    const subject: Subject = { source, options, base };
    const known = this.#byFolder.get(folder);
    // Watched first and compared then, so that no edit falls between the two.
    const outside = known?.stamps.outside && this.#stamper.groups.get(known.stamps.outside);
    if (outside) this.#options.shared?.watch(folder, outside.paths);
    const holds = known !== undefined && known.yaml === base.digest && this.#stamper.holds(root, known.stamps);
    // A server reads a broken skill's files all the same, to learn which shared files to watch.
    if (holds && !(this.#options.watch && known.read?.problems.some(isError))) {
      if (known.read) this.#subjects.set(folder, subject);
      return known.read ?? read;
    }

    const sign = signInFolder(root, children, base);
    if (!sign) return read;
    const readAt = Date.now();
    // Its problem shows when it is built.
    const files = await this.#options.builder.read(folder, manifest, options.dir).catch(() => undefined);
    const stamps = files && this.#stamper.take(root, pathsOf(root, files), readAt);
    if (sign === 'possible' && base === read && !(files && signInFiles(files.entry, files.files))) {
      if (stamps) this.#byFolder.set(folder, { yaml: base.digest, stamps });
      return read;
    }
    this.#subjects.set(folder, subject);
    if (files) subject.seen = { digest: files.digest, stamps };
    if (holds && known.read) return known.read;
    const exported = files && this.#bySnapshot.get(files.digest);
    return exported ? this.#merge(subject, exported, files.digest, files.entry) : { ...base, unread: 'pending' };
  }

  /** What skill.yaml alone says, if the folder's code may add to it. */
  baseOf(folder: string): ReadManifest | undefined {
    return this.#subjects.get(folder)?.base;
  }

  /** Reads the schemas of the snapshot that serves. Where an edit does not load, that is the last one that did. */
  async read(skill: Skill, code: FolderCode, readSchemas: ReadSchemas): Promise<ReadManifest | undefined> {
    const subject = this.#subjects.get(skill.folder);
    if (!subject) return undefined;
    let snapshot: Snapshot | undefined;
    let began = 0;
    try {
      snapshot = await code.prepare();
      began = performance.now();
      const { readExported } = await import('./merge.js');
      const exported = this.#bySnapshot.get(snapshot.digest) ?? readExported(await readSchemas(skill, snapshot));
      if (Buffer.byteLength(JSON.stringify(exported)) > subject.options.maxBytes) {
        const message = `its schemas and description pass ${subject.options.maxBytes} bytes (limits.manifest_bytes)`;
        throw new LoadFailure(skill, snapshot, { message });
      }
      this.#bySnapshot.set(snapshot.digest, exported);
      if (code.failed) code.reportLoaded(snapshot);
      return await this.#merge(subject, exported, snapshot.digest, snapshot.entry);
    } catch (error) {
      const faulty = error instanceof LoadFailure ? snapshot : undefined;
      if (faulty && code.reportFailed(faulty, (error as LoadFailure).problem))
        return this.read(skill, code, readSchemas);
      const read: ReadManifest = {
        ...subject.base,
        unread: faulty && performance.now() - began < SLOW_MS ? 'failed' : 'interrupted',
        problems: [...subject.base.problems, ...problemsOf(skill.folder, code, error)],
      };
      if (faulty) this.#remember(subject, faulty.digest, read);
      return read;
    }
  }

  save(entries: () => { folder: string; read: ReadManifest }[]): void {
    this.#byFolder.save(() => entries().map(({ folder }) => folder));
    // Stamps that were taken for a reading which has not ended are in use too.
    const groupsOf = ({ folder }: { folder: string }): (string | undefined)[] =>
      [this.#byFolder.get(folder), this.#subjects.get(folder)?.seen].map((one) => one?.stamps?.outside);
    this.#stamper.groups.save(() => entries().flatMap(groupsOf));
    this.#bySnapshot.save(() => entries().map(({ read }) => read.snapshot));
  }

  async #merge(subject: Subject, exported: Exported, snapshot: string, entry: string): Promise<ReadManifest> {
    const given = this.#options.skipsApproval ? { ...exported, needsApproval: false } : exported;
    const file = splitEntry(subject.base.manifest?.entry ?? entry).file;
    const merged = await readWithExported(subject.source, subject.options, given, file);
    const { sides, needsApproval, parsesInput } = exported;
    const read = { ...merged, snapshot, fromCode: { sides, needsApproval, parsesInput } };
    if (merged.digest === subject.base.digest) this.#remember(subject, snapshot, read);
    return read;
  }

  #remember({ source, base, seen }: Subject, snapshot: string, read: ReadManifest): void {
    if (seen?.stamps && seen.digest === snapshot)
      this.#byFolder.set(source.folder, { yaml: base.digest, stamps: seen.stamps, read });
  }
}

/** A folder's stamp tells of a file that is added to it. */
function pathsOf(root: string, { files, origins, outside }: Source): string[] {
  const paths = new Set(['.']);
  const own = [...files.keys()].filter((name) => !origins?.[name]);
  for (const name of own) for (let path = name; !paths.has(path); path = posix.dirname(path)) paths.add(path);
  return [...Array.from(paths, (path) => posix.join(root, path)), ...(outside?.() ?? [])];
}

/** With files relative to the skill. */
function problemsOf(folder: string, code: FolderCode, error: unknown): Problem[] {
  const own = code.problems.filter(isError).map((one) => ({ ...one, file: posix.relative(folder, one.file) }));
  return own.length > 0 ? own : [problemIn('', { message: `Its schemas cannot be read: ${messageOf(error)}` })];
}
