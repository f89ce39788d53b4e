import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { staysInside } from '../../../authoring/packages/contents.js';
import { writeFolder } from '../../../authoring/packages/write-folder.js';
import { BuildCache } from '../../../build/build-cache.js';
import type { Files } from '../../../build/source.js';
import type { Settings } from '../../../config/settings.js';
import { DAY_MS } from '../../../core/durations.js';
import { messageOf } from '../../../core/errors.js';
import type { JsonObject } from '../../../core/json.js';
import { depthOf, isSearched, MAX_SKILL_DEPTH, SKILLS } from '../../../core/layout.js';
import type { Log } from '../../../core/log.js';
import type { Database } from '../../../store/database.js';
import { digestOf } from '../../../store/digest.js';
import type { Mirror } from '../../../store/mirror.js';
import { type Repeating, repeat } from '../../../store/repeat.js';
import type { Revisions } from '../../../store/revisions.js';
import { openStateFolder } from '../../../store/state-folder.js';
import { agreeOnLock } from './dependency-locks.js';
import { packFolder, unpackFolder } from './folder-archive.js';
import { FolderReader } from './folder-reader.js';
import { CATALOG_TOPIC, type FolderTable } from './folder-table.js';

export interface MirrorOptions {
  dir: string;
  stateDir: string;
  longLived: boolean;
  log: Log;
  settings: () => Settings;
  db: Database;
  revisions: Revisions;
}

interface Copy {
  digest: string;
  place: string;
  /** Why this content cannot be used. */
  fault?: string | undefined;
  release(): void;
}

const KEEP_MS = DAY_MS;
const RETRY_MS = 1000;
const LANES = 4;

/** Keeps a copy of each of the cluster's folders. A copy appears whole, and an edit makes a new one beside it. */
export class DiskMirror implements Mirror {
  places: ReadonlyMap<string, string> = new Map();
  readonly #options: MirrorOptions;
  readonly #table: FolderTable;
  readonly #root: string;
  readonly #cache: BuildCache;
  readonly #reader: FolderReader;
  #copies = new Map<string, Copy>();
  #revision: number | undefined;
  #adopt: (() => Promise<void>) | undefined;
  #running: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;
  #behind = false;
  #retries: Repeating | undefined;

  constructor(options: MirrorOptions, table: FolderTable) {
    this.#options = options;
    this.#table = table;
    this.#root = join(options.stateDir, 'cluster/skills');
    this.#cache = new BuildCache(this.#root, KEEP_MS);
    this.#reader = new FolderReader(
      () => options.settings().limits,
      join(options.stateDir, 'cache/cluster/mirror.json'),
    );
  }

  async open(): Promise<void> {
    const { longLived, revisions, log } = this.#options;
    if (longLived) {
      // Not awaited: downloading a large skill must not delay other updates, such as a revoked token.
      await revisions.follow(CATALOG_TOPIC, async () => void this.catchUp().catch(() => {}));
      this.#retries = repeat({ what: "fetch the cluster's skills", everyMs: RETRY_MS, log }, async () => {
        if (this.#behind || this.#isLost) await this.catchUp();
      });
    }
    await this.catchUp();
  }

  follow(adopt: () => Promise<void>): void {
    this.#adopt = adopt;
  }

  catchUp(): Promise<void> {
    // A round that has begun may have missed the change, so callers share the one after it.
    return (this.#next ??= this.#running.then(() => {
      this.#next = undefined;
      const round = this.#update();
      this.#running = round.then(
        () => (this.#behind = false),
        () => (this.#behind = true),
      );
      return round;
    }));
  }

  async add(folder: string, files: Files): Promise<void> {
    const archive = packFolder(files, this.#options.settings().limits);
    await this.#table.change(
      () => ({ put: new Map([[folder, archive.digest]]), remove: [] }),
      () => archive,
    );
    await this.catchUp();
  }

  async remove(folder: string): Promise<void> {
    await this.#table.remove(folder);
    await this.catchUp();
  }

  agreeOnLock(wanted: JsonObject, resolve: () => Promise<JsonObject>): Promise<JsonObject> {
    return agreeOnLock(this.#options.db, wanted, resolve);
  }

  async close(): Promise<void> {
    this.#retries?.stop();
    await (this.#next ?? this.#running).catch(() => {});
    await this.#cache.close();
  }

  /** Someone cleared the state folder. */
  get #isLost(): boolean {
    const [place] = this.places.values();
    return place !== undefined && !existsSync(place);
  }

  async #update(): Promise<void> {
    const lost = this.#isLost;
    if (!lost && (await this.#table.revision()) === this.#revision) return;
    if (lost) openStateFolder(this.#options.dir);
    const { revision, digests } = await this.#table.read();
    const before = this.#copies;
    const copies = new Map<string, Copy>();
    const wanted = digests.entries();
    const work = async (): Promise<void> => {
      for (const [folder, digest] of wanted) {
        const known = before.get(folder);
        const fit = known?.digest === digest && !known.fault && !lost;
        const copy = fit ? known : this.#hold(folder, digest);
        copies.set(folder, copy);
        if (!fit) copy.fault = await this.#fetch(folder, copy);
      }
    };
    const failed = (await Promise.allSettled(Array.from({ length: LANES }, work))).find((one) => 'reason' in one);
    const faulty = [...copies].filter(([, { fault }]) => fault);
    // Content is missing also when it was replaced and collected just now.
    if (failed || (faulty.length > 0 && (await this.#table.revision().catch(() => {})) !== revision)) {
      releaseOthers(copies, before);
      if (failed) throw failed.reason;
      return this.#update();
    }
    for (const [folder, { fault }] of faulty) {
      const message = `The cluster's ${folder} is not served here. ${fault} "skillyard cluster push" sends it again.`;
      if (before.get(folder)?.fault !== fault) this.#options.log({ level: 'error', message });
    }
    this.#copies = copies;
    this.#revision = revision;
    this.places = new Map([...copies].flatMap(([folder, { place, fault }]) => (fault ? [] : [[folder, place]])));
    await this.#adopt?.();
    releaseOthers(before, copies);
    this.#reader.save();
  }

  #hold(folder: string, digest: string): Copy {
    const key = keyOf(folder, digest);
    const letGo = this.#cache.hold(key);
    const release = (): void => {
      letGo();
      this.#cache.retire(key);
    };
    return { digest, place: this.#cache.pathOf(key), release };
  }

  /**
   * Returns the problem if the content itself is bad, so that a retry is useless. Throws when the database or disk
   * fails.
   */
  async #fetch(folder: string, { digest, place }: Copy): Promise<string | undefined> {
    if (!isSkillFolder(folder)) return 'That is no folder for a skill.';
    if (existsSync(place)) {
      if (this.#isWhole(join(place, folder), digest)) return setImmediate(undefined);
      await rm(place, { recursive: true, force: true });
    }
    const bytes = await this.#table.blobs.get(digest);
    if (!bytes) return 'Its content is missing from the database.';
    let files: Files;
    try {
      files = unpackFolder({ digest, bytes }, this.#options.settings().limits);
    } catch (error) {
      return messageOf(error);
    }
    await this.#cache.publish(keyOf(folder, digest), async (draft) => writeFolder(join(draft, folder), files));
    return undefined;
  }

  /** A power cut, or an edit in the wrong place, may have changed a copy. */
  #isWhole(root: string, digest: string): boolean {
    try {
      return this.#reader.digest(root) === digest;
    } catch {
      return false;
    }
  }
}

function keyOf(folder: string, digest: string): string {
  return digestOf([folder, digest]);
}

function isSkillFolder(folder: string): boolean {
  const plain = staysInside(folder) && folder.split('/').every(isSearched);
  return plain && folder.startsWith(`${SKILLS}/`) && depthOf(folder) <= MAX_SKILL_DEPTH;
}

function releaseOthers(copies: Map<string, Copy>, kept: Map<string, Copy>): void {
  for (const [folder, copy] of copies) if (kept.get(folder) !== copy) copy.release();
}
