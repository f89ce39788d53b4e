import { hash } from 'node:crypto';
import { parentOf } from '../../../core/layout.js';
import type { Database, Statement } from '../../../store/database.js';
import { Blobs } from './blobs.js';
import type { FolderArchive } from './folder-archive.js';

export const CATALOG_TOPIC = 'skill_folders';

export interface ClusterFolders {
  /** 0 for a cluster that has never had a catalog. */
  revision: number;
  /** Digests by folder. No folder lies inside another. */
  digests: Map<string, string>;
}

export interface FolderChange {
  /** Digests by folder. */
  put: Map<string, string>;
  remove: string[];
  /** Committed with it. */
  also?: Statement[];
}

/** Gives the content of a folder that is about to be published, or undefined if it no longer has that digest. */
export type ArchiveSource = (folder: string, digest: string) => FolderArchive | undefined;

const NEXT_REVISION = `INSERT INTO revisions (topic, revision) VALUES (?, 1)
  ON CONFLICT (topic) DO UPDATE SET revision = revisions.revision + 1 WHERE revisions.revision = ? RETURNING revision`;
const PUT = `INSERT INTO skill_folders (folder, digest) VALUES (?, ?)
  ON CONFLICT (folder) DO UPDATE SET digest = excluded.digest`;
const REMEMBER = 'INSERT INTO skill_history (folder, digest) VALUES (?, ?) ON CONFLICT DO NOTHING';

/** Which content each skill folder of the cluster has. */
export class FolderTable {
  readonly blobs: Blobs;
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
    this.blobs = new Blobs(db);
  }

  async revision(): Promise<number> {
    const sql = 'SELECT revision FROM revisions WHERE topic = ?';
    return (await this.#db.read<{ revision: number }>(sql, [CATALOG_TOPIC]))[0]?.revision ?? 0;
  }

  async read(): Promise<ClusterFolders> {
    // The revision comes first, so that it is never newer than the rows.
    const revision = await this.revision();
    const rows = await this.#db.read<{ folder: string; digest: string }>('SELECT folder, digest FROM skill_folders');
    return { revision, digests: new Map(rows.map(({ folder, digest }) => [folder, digest])) };
  }

  async everHad(folder: string, digest: string): Promise<boolean> {
    const sql = 'SELECT 1 FROM skill_history WHERE folder = ? AND digest = ?';
    return (await this.#db.read(sql, [folder, digest])).length > 0;
  }

  /** Whether the content with this digest is stored, and undamaged. */
  async isWhole(digest: string): Promise<boolean> {
    const bytes = await this.blobs.get(digest);
    return bytes !== undefined && hash('sha256', bytes) === digest;
  }

  /** Returns false if the cluster has no such folder. */
  async remove(folder: string, also: Statement[] = []): Promise<boolean> {
    const { remove } = await this.change(
      ({ digests }) => ({ put: new Map(), remove: digests.has(folder) ? [folder] : [], also }),
      () => undefined,
    );
    return remove.length > 0;
  }

  /**
   * Applies all of what `plan` decides at once, and gives what was done. When another node changes the catalog
   * meanwhile, `plan` is asked again. A folder takes the place of any that lie inside or around it.
   */
  async change(
    plan: (cluster: ClusterFolders) => FolderChange | Promise<FolderChange>,
    source: ArchiveSource,
  ): Promise<FolderChange> {
    const stored = new Set<string>();
    for (;;) {
      const cluster = await this.read();
      const { put, remove: asked, also = [] } = await plan(cluster);
      await this.blobs.putAll(archivesFor(put, source, stored));
      const remove = [...new Set([...asked, ...displaced(cluster.digests, put)])];
      if (put.size + remove.length === 0) return { put, remove };
      const rows = [...put];
      const statements: Statement[] = [
        { sql: NEXT_REVISION, params: [CATALOG_TOPIC, cluster.revision], required: true },
        { sql: 'DELETE FROM skill_folders WHERE folder = ?', each: remove.map((folder) => [folder]) },
        { sql: PUT, each: rows },
        { sql: REMEMBER, each: rows },
        ...also,
      ];
      if (await this.#db.write(statements, { sync: true })) return { put, remove };
    }
  }
}

/** Whether the path is one of these folders, or lies inside one. */
export function isUnder(path: string, folders: { has(folder: string): boolean }): boolean {
  return path !== '' && (folders.has(path) || isUnder(parentOf(path), folders));
}

/** Removes from `put` any folder whose content is unavailable. */
function* archivesFor(
  put: Map<string, string>,
  source: ArchiveSource,
  stored: Set<string>,
): Generator<[string, Buffer]> {
  for (const [folder, digest] of put) {
    if (stored.has(digest)) continue;
    const archive = source(folder, digest);
    if (archive) {
      stored.add(digest);
      yield [digest, archive.bytes];
    } else put.delete(folder);
  }
}

function displaced(present: Map<string, string>, put: Map<string, string>): string[] {
  const around = new Set<string>();
  for (const folder of put.keys())
    for (let path = parentOf(folder); path !== ''; path = parentOf(path)) around.add(path);
  return [...present.keys()].filter((folder) => around.has(folder) || isUnder(parentOf(folder), put));
}
