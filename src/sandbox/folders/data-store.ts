import { randomUUID } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { link, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { nameOf, type Owner } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import type { Database, Statement } from '../../store/database.js';
import { digestOf } from '../../store/digest.js';
import { removeUntrusted } from '../confine/file-tree.js';
import { measureData } from './folder-set.js';
import { dataRootOf, type Project } from './protected-paths.js';

const SHARED = 'shared';
/** `files.data_folder` may hold the operator's other folders too, which are neither listed nor deleted. */
const OWNER_FOLDER = /^(shared|[0-9a-f]{32})$/;
/** The skill gets this folder. The owner's name lies beside it, out of its reach. */
const FILES = 'files';
const OWNER_FILE = 'owner.json';
const VOLUME_FILE = '.volume';
const TRASH = '.deleted';

export interface DataStoreOptions extends Project {
  db: Database;
  clustered: boolean;
}

export interface DataListing {
  /** The skill's id, or one name for all tools of an MCP server. */
  name: string;
  /** Both are absent for the data that all callers share. */
  user?: string;
  tenant?: string;
  /** Null where it holds too many files, or cannot be read. */
  bytes: number | null;
  path: string;
  /** The skill that wrote it was removed, so no skill gets it until the operator says so. */
  held: boolean;
}

interface Row {
  name: string;
  volume: string;
  held: number;
}

/**
 * The folders that skills keep, as `NAME/OWNER/files`. The database says which volume holds each name, so that a node with
 * another disk refuses the skill and does not start a second copy.
 */
export class DataStore {
  readonly #options: DataStoreOptions;

  constructor(options: DataStoreOptions) {
    this.#options = options;
  }

  /** Makes the folder if need be, and gives its real path. Without an owner, it is the one that all callers share. */
  async open(name: string, owner: Owner | undefined): Promise<string> {
    const { db } = this.#options;
    const root = this.#root();
    const volume = await volumeOf(root);
    let [row] = await this.#rows(name);
    if (!row) {
      const sql = 'INSERT INTO skill_data (name, volume, held) VALUES (?, ?, 0) ON CONFLICT (name) DO NOTHING';
      await db.write([{ sql, params: [name, volume] }], { sync: true });
      [row] = await this.#rows(name);
    }
    if (row?.held) {
      throw unavailable(
        `The data of "${name}" was left by an earlier skill of that name. The operator can pass it on with ` +
          `"skillyard data keep ${name}", or start afresh with "skillyard data delete ${name} --all".`,
      );
    }
    if (row) this.#requireVolume(row, volume);
    const folder = join(root, name, owner === undefined ? SHARED : digestOf([owner]));
    mkdirSync(join(folder, FILES), { recursive: true, mode: 0o700 });
    if (owner !== undefined && !existsSync(join(folder, OWNER_FILE)))
      writeFileSync(join(folder, OWNER_FILE), JSON.stringify(nameOf(owner)));
    return realpathSync.native(join(folder, FILES));
  }

  async list(name?: string): Promise<DataListing[]> {
    const rows = await this.#rows(name);
    const listings: DataListing[] = [];
    for (const each of await this.#names(name)) {
      const held = rows.some((row) => row.name === each && row.held);
      for (const { folder, id, tenant } of this.#ownersOf(each)) {
        const path = join(folder, FILES);
        const bytes = await measureData(path);
        const owner = { ...(id !== undefined && { user: id }), ...(tenant && { tenant }) };
        listings.push({ name: each, ...owner, bytes: Number.isFinite(bytes) ? bytes : null, path, held });
      }
    }
    return listings;
  }

  /** Deletes one user's folders, or all of them. Gives how many there were, or undefined if nothing was kept. */
  async delete(name: string, user?: { id: string; tenant?: string | undefined }): Promise<number | undefined> {
    const owners = (await this.#names(name)).flatMap((each) => this.#ownersOf(each));
    const chosen = owners.filter(({ id, tenant }) => !user || (id === user.id && tenant === user.tenant));
    if (chosen.length === 0 && (user || (await this.#rows(name)).length === 0)) return undefined;
    const trash = join(this.#root(), TRASH);
    mkdirSync(trash, { recursive: true, mode: 0o700 });
    // Moved first, so that no call finds half of its data.
    for (const { folder } of chosen) renameSync(folder, join(trash, randomUUID()));
    if (!user) await this.#options.db.write([{ sql: 'DELETE FROM skill_data WHERE name = ?', params: [name] }]);
    // Also what an earlier deletion left.
    for (const each of readdirSync(trash)) await removeUntrusted(join(trash, each));
    return chosen.length;
  }

  /** Keeps the data under these names from every skill, or lets them have it again. Gives the names that have data. */
  async hold(names: string[], held: boolean): Promise<string[]> {
    const statements = [...new Set(names)].map((name) => holding(name, held));
    const rows = statements.length > 0 ? await this.#options.db.write<Row>(statements, { sync: true }) : [];
    return (rows ?? []).map(({ name }) => name);
  }

  /** Rejects if this node could not serve the data under that name. */
  async check(name: string): Promise<void> {
    const root = this.#root();
    for (const row of await this.#rows(name)) {
      if (row.held) await this.open(name, undefined);
      this.#requireVolume(row, await volumeOf(root));
    }
  }

  /** The folder of each owner. Rejects as `check` does. */
  async foldersOf(name: string): Promise<string[]> {
    await this.check(name);
    return this.#ownersOf(name).map(({ folder }) => join(folder, FILES));
  }

  /** Leaves no trace of an owner whose folder, as `foldersOf` gives it, holds nothing. */
  removeIfEmpty(folder: string): void {
    try {
      rmdirSync(folder);
      rmSync(join(dirname(folder), OWNER_FILE), { force: true });
      rmdirSync(dirname(folder));
    } catch {
      // It is still in use.
    }
  }

  #root(): string {
    return requireDataRoot(this.#options, this.#options.clustered);
  }

  #rows(name: string | undefined): Promise<Row[]> {
    return this.#options.db.read('SELECT * FROM skill_data WHERE name = COALESCE(?, name)', [name ?? null]);
  }

  /** Those on disk. A name that was asked for is only ever compared, so it cannot lead elsewhere. */
  async #names(wanted: string | undefined): Promise<string[]> {
    const rows = await this.#rows(wanted);
    if (this.#options.clustered && rows.length === 0) return [];
    const root = this.#root();
    for (const row of rows) this.#requireVolume(row, await volumeOf(root));
    return foldersIn(root).filter((name) => name === (wanted ?? name));
  }

  #ownersOf(name: string): { folder: string; id?: string; tenant?: string }[] {
    const parent = join(this.#root(), name);
    const own = foldersIn(parent).filter((each) => OWNER_FOLDER.test(each) && existsSync(join(parent, each, FILES)));
    return own.map((each) => {
      const file = join(parent, each, OWNER_FILE);
      const owner = existsSync(file) ? (JSON.parse(readFileSync(file, 'utf8') || '{}') as object) : {};
      return { folder: join(parent, each), ...owner };
    });
  }

  #requireVolume({ name, volume }: Row, own: string): void {
    if (!this.#options.clustered || volume === own) return;
    throw unavailable(
      `The data of "${name}" is on another volume than this node's files.data_folder. Mount that volume on every ` +
        `node that runs the skill. If it is lost, write ${volume} into the file ${VOLUME_FILE} of the one that replaces it.`,
    );
  }
}

export function requireDataRoot(project: Project, clustered: boolean): string {
  if (clustered && project.settings().files.data_folder === undefined) {
    throw unavailable(
      'In a cluster, skills keep data on a volume that all their workers share. Mount one, and name it in ' +
        'skillyard.yaml, as in "files: { data_folder: /mnt/skill-data }".',
    );
  }
  return dataRootOf(project);
}

export function holding(name: string, held: boolean): Statement {
  return { sql: 'UPDATE skill_data SET held = ? WHERE name = ? RETURNING name', params: [Number(held), name] };
}

/** The random id that tells this folder from one at the same path on another machine. */
async function volumeOf(root: string): Promise<string> {
  const file = join(root, VOLUME_FILE);
  if (!existsSync(file)) {
    const id = randomUUID();
    mkdirSync(root, { recursive: true, mode: 0o700 });
    await writeFile(`${file}-${id}`, id, { flush: true });
    // Of two nodes that start together, one link wins, and neither reads half an id.
    await link(`${file}-${id}`, file).catch(() => existsSync(file) || renameSync(`${file}-${id}`, file));
    await rm(`${file}-${id}`, { force: true });
  }
  return readFileSync(file, 'utf8').trim();
}

function foldersIn(folder: string): string[] {
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries.flatMap((entry) => (entry.isDirectory() && !entry.name.startsWith('.') ? entry.name : [])).sort();
}

function unavailable(message: string): SkillError {
  return new SkillError('SKILL_UNAVAILABLE', message);
}
