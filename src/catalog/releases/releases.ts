import { messageOf } from '../../core/errors.js';
import { Listeners } from '../../core/listeners.js';
import type { Log } from '../../core/log.js';
import { semver } from '../../core/skill-ref.js';
import type { Database } from '../../store/database.js';
import type { Revisions } from '../../store/revisions.js';
import type { Catalog, CatalogEntry } from '../catalog.js';
import { firstRelease, followFolders, RELEASES_TOPIC, type ReleaseRow, type SwitchRow } from './release-rows.js';
import { followRemovals } from './removed-skills.js';

export interface Release {
  current: CatalogEntry;
  rollout: { candidate: CatalogEntry; percent: number; since: number } | undefined;
  note: string | undefined;
}

/** Joins the folders on disk with the operator's recorded choices, to say which version of each skill serves. */
export class Releases {
  readonly #catalog: Catalog;
  readonly #db: Database;
  readonly #revisions: Revisions;
  readonly #log: Log;
  readonly #listeners: Listeners;
  #rows = new Map<string, ReleaseRow>();
  #switches = new Map<string, SwitchRow>();
  #byId = new Map<string, Release>();

  constructor(catalog: Catalog, db: Database, revisions: Revisions, log: Log) {
    this.#catalog = catalog;
    this.#db = db;
    this.#revisions = revisions;
    this.#log = log;
    this.#listeners = new Listeners(log);
  }

  async open(): Promise<void> {
    await this.#revisions.follow(RELEASES_TOPIC, () => this.#reload());
    this.#catalog.onChange(() => this.#join());
  }

  get(id: string): Release | undefined {
    return this.#byId.get(id);
  }

  /** By id. */
  all(): Iterable<Release> {
    return this.#byId.values();
  }

  /** What the operator last said of this version, or else of the whole skill. */
  switchOf({ id, version }: Pick<CatalogEntry, 'id' | 'version'>): SwitchRow | undefined {
    if (this.#switches.size === 0) return undefined;
    const row = this.#switches.get(`${id}@${version}`) ?? this.#switches.get(`${id}@`);
    return row?.state === 'enabled' ? undefined : row;
  }

  isDisabled(entry: Pick<CatalogEntry, 'id' | 'version'>): boolean {
    return this.switchOf(entry)?.state === 'disabled';
  }

  onChange(listener: () => void): () => void {
    return this.#listeners.add(listener);
  }

  async #reload(): Promise<void> {
    const [rows, switches] = await Promise.all([
      this.#db.read<ReleaseRow>('SELECT * FROM releases'),
      this.#db.read<SwitchRow>('SELECT * FROM switches'),
    ]);
    // A record made here may still be on its way to the store.
    for (const row of rows) this.#rows.set(row.skill, row);
    this.#switches = new Map(switches.map((row) => [`${row.skill}@${row.version}`, row]));
    this.#join();
  }

  #join(): void {
    const entries = this.#catalog.entries();
    const unreadable = new Map(entries.filter(({ skill }) => !skill).map((entry) => [entry.folder, entry]));
    const instructions = new Map(entries.filter(({ kind }) => kind?.traits.manualOnly).map((one) => [one.folder, one]));
    const moved: string[][] = [];
    this.#byId = new Map();
    for (const { id } of entries) {
      if (this.#byId.has(id)) continue;
      const versions = this.#catalog.versionsOf(id);
      let row = this.#rows.get(id);
      // The folder that had this id lost it to a namesake, whose versions have nothing to do with the record.
      const holder = row && instructions.get(row.folder);
      const passed = holder && holder.id !== id && versions.every(({ kind }) => kind?.traits.manualOnly);
      const current = chooseCurrent(versions, passed ? undefined : row, unreadable);
      const { version, folder } = current;
      // A stand-in for a missing folder is not recorded: the folder may come back, or be newer than this catalog.
      const follows = !row || (row.version === version) !== (row.folder === folder);
      if (current.skill && follows) {
        moved.push([id, version, folder, row?.version ?? version]);
        row = row ? { ...row, version, folder } : firstRelease(id, version, folder);
        this.#rows.set(id, row);
      }
      const candidate = row?.candidate ? versions.find((entry) => entry.version === row.candidate) : undefined;
      const rollout =
        candidate && candidate !== current
          ? { candidate, percent: row?.percent ?? 0, since: row?.rollout_since ?? 0 }
          : undefined;
      this.#byId.set(id, { current, rollout, note: row?.note ?? undefined });
    }
    const statements = followRemovals(this.#rows, this.#byId);
    if (moved.length > 0) statements.push(followFolders(moved));
    if (statements.length > 0) {
      this.#db.write(statements).catch((error: unknown) => {
        this.#log({ level: 'warn', message: `Cannot record which versions are current: ${messageOf(error)}` });
      });
    }
    this.#listeners.notify();
  }
}

/** `versions` is ascending and never empty. */
function chooseCurrent(
  versions: readonly CatalogEntry[],
  row: ReleaseRow | undefined,
  unreadable: ReadonlyMap<string, CatalogEntry>,
): CatalogEntry {
  const recorded =
    row &&
    (versions.find(({ version }) => version === row.version) ??
      versions.find(({ folder }) => folder === row.folder) ??
      // A mistake in the current version's manifest must not send its traffic to another version.
      unreadable.get(row.folder));
  if (recorded) return recorded;
  if (row) return standIn(versions, row);
  if (versions.length === 1) return versions[0] as CatalogEntry;
  const readable = versions.filter(({ skill, pending }) => skill ?? pending);
  const stable = readable.filter(({ version }) => !semver().prerelease(version));
  const choices = [stable, readable, versions].find((list) => list.length > 0) as readonly CatalogEntry[];
  const lowestMajor = majorOf(choices[0] as CatalogEntry);
  return choices.findLast((entry) => majorOf(entry) === lowestMajor) as CatalogEntry;
}

/** The recorded version is gone. The nearest one of its major serves, and no other major does without a promotion. */
function standIn(versions: readonly CatalogEntry[], { skill: id, version, folder }: ReleaseRow): CatalogEntry {
  const related = versions.filter((entry) => majorOf(entry) === majorOf({ version }));
  const nearest = related.findLast((entry) => semver().lt(entry.version, version)) ?? related[0];
  if (nearest) return nearest;
  const message = `The current version, ${version}, is gone, and the others are of another major.`;
  const fix = `Put it back, or run "skillyard promote ${id}@${versions.at(-1)?.version}".`;
  const problems = [{ severity: 'error' as const, file: folder, message, fix }];
  return { id, version, folder, description: '', skill: undefined, broken: true, problems };
}

export function majorOf({ version }: Pick<CatalogEntry, 'version'>): number {
  return Number.parseInt(version, 10) || 0;
}
