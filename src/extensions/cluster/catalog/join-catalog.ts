import { setTimeout as delay } from 'node:timers/promises';
import type { Database, SqlValue } from '../../../store/database.js';
import type { BlobStore, Mirror } from '../../../store/mirror.js';
import { repeat } from '../../../store/repeat.js';
import { DiskMirror, type MirrorOptions } from './disk-mirror.js';
import { FolderTable } from './folder-table.js';
import { Publisher } from './publisher.js';

/** A server publishes and reads the cluster's skills, a reader only reads them, and an author reads its own. */
export type CatalogRole = 'server' | 'reader' | 'author';

export interface JoinedCatalog {
  blobs: BlobStore;
  mirror: Mirror | undefined;
  /** The database as the record of current versions must see it. */
  releasesDb: Database;
}

const COLLECT_MS = 600_000;
/** The longest that a promotion waits for its skill to download. */
const CATCH_UP_LIMIT_MS = 2000;

export async function joinCatalog(
  options: MirrorOptions,
  role: CatalogRole,
  defer: (closer: () => unknown) => void,
): Promise<JoinedCatalog> {
  const { db, log } = options;
  const table = new FolderTable(db);
  const { blobs } = table;
  const through: Database = { read: db.read.bind(db), write: db.write.bind(db), close: db.close.bind(db) };
  // Folders that were never published must not decide which version is current.
  if (role === 'author') return { blobs, mirror: undefined, releasesDb: { ...through, write: async () => [] } };

  const publisher = new Publisher(options, table, role === 'server');
  defer(() => publisher.close());
  await publisher.open();
  const mirror = new DiskMirror(options, table);
  defer(() => mirror.close());
  await mirror.open();
  if (role === 'server') {
    const collecting = repeat({ what: 'remove unused skill content', everyMs: COLLECT_MS, log }, () => blobs.collect());
    defer(() => collecting.stop());
  }

  // A promotion that came before its folder would leave the skill without a current version for a moment.
  async function read<Row>(sql: string, params?: SqlValue[]): Promise<Row[]> {
    const rows = await db.read<Row>(sql, params);
    await Promise.race([mirror.catchUp().catch(() => {}), delay(CATCH_UP_LIMIT_MS, undefined, { ref: false })]);
    return rows;
  }
  return { blobs, mirror, releasesDb: { ...through, read } };
}
