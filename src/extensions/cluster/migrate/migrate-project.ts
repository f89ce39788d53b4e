import { join } from 'node:path';
import { ProjectKey } from '../../../auth/project-key.js';
import { SkillError } from '../../../core/errors.js';
import type { Log } from '../../../core/log.js';
import type { Database } from '../../../store/database.js';
import { databasePath, openPostgres } from '../../../store/open-database.js';
import { copyPackages, copySkills } from '../catalog/copy-in.js';
import { checkKey } from '../cluster-key.js';
import { copyFiles } from '../files/copy-in.js';
import type { ClusterSettings } from '../settings.js';
import { copyTables, refuseForeignTables } from './copy-tables.js';
import { type KeyPlace, locateKey } from './locate-key.js';
import { Source } from './source.js';

export interface Migration {
  /** Null where an earlier run had copied this same state. */
  copied: { tables: Record<string, number>; files: number; packages: number; skills: number } | null;
  key: KeyPlace;
  /** Whether skillyard.yaml names the database that the state went to. */
  configured: boolean;
}

/** Copies a single machine's state to the database at `to`, or else to the one that the project's settings name. */
export async function migrateProject(
  dir: string,
  settings: ClusterSettings,
  to: string | undefined,
  log: Log,
): Promise<Migration> {
  const url = to?.trim() ?? settings.cluster?.database_url;
  if (!url || !/^postgres(?:ql)?:\/\//.test(url))
    throw new SkillError(
      'INVALID_INPUT',
      'Give the database as --to postgres://…, or add "cluster" to skillyard.yaml.',
    );

  const stateDir = join(dir, '.skillyard');
  const source = new Source(databasePath(stateDir), settings);
  let db: Database | undefined;
  try {
    const key = locateKey(source, stateDir);
    requirePlaceForFiles(source, settings);
    await refuseForeignTables(url);
    db = await openPostgres(url, log);
    const copied = await copy(source, { db, url }, { dir, stateDir, settings });
    if (key !== 'none') await checkKey({ db, key: new ProjectKey(stateDir) });
    return { copied, key, configured: settings.cluster?.database_url === url };
  } finally {
    source.close();
    await db?.close();
  }
}

/** The tables go in one transaction. What follows can be done again, until a mark says that all is there. */
async function copy(
  source: Source,
  { db, url }: { db: Database; url: string },
  { dir, stateDir, settings }: { dir: string; stateDir: string; settings: ClusterSettings },
): Promise<Migration['copied']> {
  const fingerprint = source.fingerprint();
  const [begun, done] = [`migrating ${fingerprint}`, `migrated ${fingerprint}`];
  const [mark] = await db.read<{ name: string }>('SELECT name FROM chores WHERE name IN (?, ?)', [begun, done]);
  if (mark?.name === done) return null;
  if (!mark)
    await copyTables(source, url, { sql: 'INSERT INTO chores (name, at) VALUES (?, ?)', params: [begun, Date.now()] });

  const bucket = settings.cluster?.files;
  const copied = {
    tables: Object.fromEntries(source.tables.map(({ name, rows }) => [name, rows])),
    files: bucket ? await copyFiles(db, stateDir, bucket) : 0,
    packages: await copyPackages(db, stateDir),
    skills: await copySkills(db, dir, settings.limits),
  };
  await db.write([{ sql: 'UPDATE chores SET name = ? WHERE name = ?', params: [done, begun] }], { sync: true });
  return copied;
}

function requirePlaceForFiles(source: Source, { cluster }: ClusterSettings): void {
  const sql = 'SELECT id FROM files WHERE size IS NOT NULL AND expires_at > ? LIMIT 1';
  if (cluster?.files || source.read(sql, Date.now()).length === 0) return;
  const message =
    'This project has stored files. Nothing was copied. Name a bucket in skillyard.yaml, as cluster.files.';
  throw new SkillError('INVALID_INPUT', message);
}
