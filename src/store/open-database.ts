import { join } from 'node:path';
import type { Log } from '../skill/log.js';
import type { Database } from './database.js';
import { migrate } from './migrate.js';
import { SqliteDatabase } from './sqlite/sqlite.js';

/** Starts the thread of a project's own database. No file is made until it is used. */
export function startSqlite(stateDir: string): Database {
  return new SqliteDatabase(databasePath(stateDir));
}

export function openDatabase(stateDir: string): Promise<Database> {
  return migrated(startSqlite(stateDir));
}

export async function openPostgres(url: string, log: Log): Promise<Database> {
  const { connectPostgres } = await import('./postgres/postgres.js');
  return migrated(connectPostgres(url, log));
}

/** Closes the database if it cannot be brought up to date. */
export async function migrated(db: Database): Promise<Database> {
  try {
    await migrate(db);
    return db;
  } catch (error) {
    await db.close();
    throw error;
  }
}

export function databasePath(stateDir: string): string {
  return join(stateDir, 'skillyard.db');
}
