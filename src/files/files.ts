import { randomBytes } from 'node:crypto';
import { pipeline, type Readable, Transform } from 'node:stream';
import type { Audit } from '../auth/audit.js';
import { requireIdentity } from '../auth/permissions.js';
import type { SkillResolver } from '../catalog/skill-resolver.js';
import type { Settings } from '../config/settings.js';
import { type Caller, ownerOf } from '../core/caller.js';
import { HOUR_MS } from '../core/durations.js';
import { SkillError } from '../core/errors.js';
import { FILE_REF_PREFIX, type FileInfo, isFileRef } from '../core/file-ref.js';
import type { Log } from '../core/log.js';
import type { Database } from '../store/database.js';
import { type Repeating, repeat } from '../store/repeat.js';
import { ChunkCollector } from './chunk-collector.js';
import { FileLinks } from './file-links.js';
import type { FileReader, FileStore } from './file-store.js';
import { type FileRow, FileTable, infoOf } from './file-table.js';
import { checkLabels, type Labels } from './labels.js';
import { NewFile } from './new-file.js';

const SWEEP_EVERY_MS = 60_000;
const SWEEP_ROWS = 500;

interface FileDeps {
  db: Database;
  fileStore: FileStore | undefined;
  longLived: boolean;
  log: Log;
  audit: Audit;
  resolver: SkillResolver;
  settings: () => Settings;
}

/** Callers' files, by reference. Another caller's file looks like one that does not exist: `NOT_FOUND`. */
export class Files {
  /** Whoever reads through `open` tells it of each chunk. */
  readonly collector = new ChunkCollector();
  readonly links: FileLinks;
  readonly #deps: FileDeps;
  readonly #table: FileTable;
  readonly #sweeper: Repeating | undefined;
  readonly #erasing = new Set<Promise<unknown>>();
  #sweptAt = 0;

  constructor(deps: FileDeps) {
    const { db, fileStore, longLived, log } = deps;
    this.#deps = deps;
    this.#table = new FileTable(db);
    this.links = new FileLinks(db);
    if (longLived && fileStore)
      this.#sweeper = repeat({ what: 'remove expired files', everyMs: SWEEP_EVERY_MS, log }, () => this.#sweep());
  }

  get maxBytes(): number {
    return this.#deps.settings().files.max_bytes;
  }

  get lifetimeMs(): number {
    return this.#deps.settings().files.expire_hours * HOUR_MS;
  }

  async describe(caller: Caller, ref: string): Promise<FileInfo> {
    return infoOf(await this.#findOwn(caller, ref));
  }

  /** Newest first. */
  async list(caller: Caller): Promise<FileInfo[]> {
    this.#storeFor(caller);
    return (await this.#table.ownedBy(ownerOf(caller))).map(infoOf);
  }

  /** Whose file it is. As a caller's id, the value stands for that owner. */
  async ownerOf(admin: Caller, ref: string): Promise<string> {
    this.#deps.audit.requireAdmin(admin, "look up others' files");
    return ((await this.#find(ref)) ?? notFound(ref)).owner;
  }

  async read(caller: Caller, ref: string): Promise<Readable> {
    const content = (await this.open(caller, ref)).stream();
    const counter = new Transform({
      transform: (chunk: Buffer, _, done) => {
        this.collector.count(chunk.length);
        done(null, chunk);
      },
    });
    // A failure reaches the reader, as the error of the stream that it gets.
    return pipeline(content, counter, () => {});
  }

  /** For a reader with a buffer of its own. It closes what it gets. */
  async open(caller: Caller, ref: string): Promise<FileReader> {
    const { id } = await this.#findOwn(caller, ref);
    return (await this.#storeFor(caller).open(id)) ?? notFound(ref);
  }

  /** Guards uploads outside a call, since an identity provider may sign in people who have no role here. */
  async upload(...[caller, labels, source]: Parameters<Files['store']>): Promise<FileInfo> {
    const { resolver, audit } = this.#deps;
    requireIdentity(caller, 'use files');
    if (resolver.mayCallAny(caller)) return this.store(caller, labels, source);
    audit.note({ actor: caller, action: 'upload.refused', subject: 'files' });
    const message = "Your roles allow no skill, so you cannot upload files. Ask the server's operator for a role.";
    throw new SkillError('FORBIDDEN', message);
  }

  /** With `size`, a file that will not fit is refused before anything is read. */
  async store(
    caller: Caller,
    labels: Labels & { size?: number | undefined; ref?: string | undefined },
    source: AsyncIterable<Uint8Array | string> | Uint8Array,
  ): Promise<FileInfo> {
    const file = await this.create(caller, labels, labels.ref);
    try {
      await file.expect(labels.size ?? 0);
      for await (const chunk of source instanceof Uint8Array ? [source] : source) {
        await file.write(typeof chunk === 'string' ? Buffer.from(chunk) : chunk);
      }
      return await file.finish();
    } catch (error) {
      await file.discard();
      throw error;
    }
  }

  /** Whoever gives `ref` vouches that it has never been used. */
  async create(caller: Caller, labels: Labels, ref?: string): Promise<NewFile> {
    const store = this.#storeFor(caller);
    const id = ref?.slice(FILE_REF_PREFIX.length) ?? randomBytes(16).toString('hex');
    const checked = checkLabels(labels);
    // A project that only ever sees short commands is swept too.
    if (Math.abs(Date.now() - this.#sweptAt) > SWEEP_EVERY_MS) await this.#sweep();
    await this.#table.begin({ id, owner: ownerOf(caller), ...checked });
    const writer = await store.create(id);
    const limits = this.#deps.settings().files;
    const file = new NewFile({
      id,
      owner: ownerOf(caller),
      writer,
      table: this.#table,
      limits,
      collector: this.collector,
      erase: () => this.#erase([id]),
    });
    await file.expect(0).catch(async (error: unknown) => {
      await file.discard();
      throw error;
    });
    return file;
  }

  async remove(caller: Caller, ref: string): Promise<FileInfo> {
    const row = await this.#findOwn(caller, ref);
    await this.#erase([row.id]);
    return infoOf(row);
  }

  /** Keeps `close` waiting for a clean-up that no call waits for. */
  finishBeforeClose(cleanUp: Promise<unknown>): void {
    this.#erasing.add(cleanUp);
    void cleanUp.finally(() => this.#erasing.delete(cleanUp));
  }

  async close(): Promise<void> {
    this.#sweeper?.stop();
    await Promise.all(this.#erasing);
  }

  #storeFor(caller: Caller): FileStore {
    requireIdentity(caller, 'use files');
    if (this.#deps.fileStore) return this.#deps.fileStore;
    const message = `The nodes of a cluster share no disk, so files need an S3-compatible store. Name its bucket under "cluster.files" in skillyard.yaml on every node, and restart them.`;
    throw new SkillError('STORE_UNAVAILABLE', message, { retryable: false });
  }

  async #find(ref: string): Promise<FileRow | undefined> {
    return isFileRef(ref) ? this.#table.find(ref.slice(FILE_REF_PREFIX.length)) : undefined;
  }

  async #findOwn(caller: Caller, ref: string): Promise<FileRow> {
    this.#storeFor(caller);
    const row = await this.#find(ref);
    return row?.owner === ownerOf(caller) ? row : notFound(ref);
  }

  async #erase(ids: string[]): Promise<void> {
    for (const id of ids) await this.#deps.fileStore?.remove(id);
    await this.#table.delete(ids);
  }

  async #sweep(): Promise<void> {
    this.#sweptAt = Date.now();
    for (let ids: string[]; (ids = await this.#table.expired(SWEEP_ROWS)).length > 0; ) await this.#erase(ids);
  }
}

function notFound(ref: string): never {
  const quoted = JSON.stringify(ref.slice(0, 100));
  const message = isFileRef(ref)
    ? `You have no file ${ref}. It may have expired: upload it again.`
    : `${quoted} is not a file reference, and a path or URL is never opened. Upload the file (with "run": --FIELD @PATH), and give the reference that you get ("${FILE_REF_PREFIX}…"), or give its content as a data: URI.`;
  throw new SkillError('NOT_FOUND', message);
}
