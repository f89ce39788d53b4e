import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SkillError } from '../core/errors.js';
import type { Log } from '../core/log.js';
import type { Database } from './database.js';
import { migrate, type UpgradeSettings } from './migrate.js';
import { isProjectHeld } from './project-lock.js';
import { outwaitingReuse } from './reused-reads.js';
import { DatabaseFile, lossAtStart, noteMade, RESTORE_ADVICE } from './sqlite/database-file.js';
import { SqliteDatabase } from './sqlite/sqlite.js';

/** Starts the thread of a project's own database. No file is made until it is used. */
export function startSqlite(stateDir: string): Database {
  return new SqliteDatabase(databasePath(stateDir));
}

/** Refuses to make a new database in place of a lost one, in which every used key could take effect again. */
export async function openDatabase(
  stateDir: string,
  settings?: UpgradeSettings,
  db = startSqlite(stateDir),
): Promise<Database> {
  const path = databasePath(stateDir);
  const loss = lossAtStart(path) ?? (await lossUnderOthers(stateDir));
  if (loss) {
    await db.close();
    throw new SkillError('STORE_UNAVAILABLE', describeLoss(loss), { retryable: false });
  }
  const opened = await migrated(db, settings);
  try {
    noteMade(path);
  } catch {
    // On a full disk, the next start notes it.
  }
  return opened;
}

async function lossUnderOthers(stateDir: string): Promise<string | undefined> {
  const isMissing = (): boolean => !existsSync(databasePath(stateDir));
  // A process that starts at the same time makes the database before it takes the lock.
  const lost = isMissing() && (await isProjectHeld(dirname(stateDir))) && isMissing();
  return lost ? 'it was deleted under a process that still runs' : undefined;
}

/** Gives a function that says whether the open database has since been lost. */
export function watchDatabase(stateDir: string): () => string | undefined {
  const file = new DatabaseFile(databasePath(stateDir));
  return () => {
    const loss = file.loss();
    return loss && describeLoss(loss);
  };
}

function describeLoss(loss: string): string {
  return `The database .skillyard/skillyard.db cannot be used: ${loss}. ${RESTORE_ADVICE}`;
}

export async function openPostgres(url: string, log: Log, settings?: UpgradeSettings): Promise<Database> {
  const { connectPostgres } = await import('./postgres/postgres.js');
  return migrated(connectPostgres(url, log), settings);
}

/** Closes the database if it cannot be brought up to date. */
export async function migrated(db: Database, settings?: UpgradeSettings): Promise<Database> {
  try {
    await migrate(db, settings);
    return outwaitingReuse(db);
  } catch (error) {
    await db.close();
    throw error;
  }
}

export function databasePath(stateDir: string): string {
  return join(stateDir, 'skillyard.db');
}
