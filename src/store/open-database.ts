import { join } from 'node:path';
import type { Database } from './database.js';
import { migrate } from './migrate.js';
import { SqliteDatabase } from './sqlite/sqlite.js';

export async function openDatabase(stateDir: string): Promise<Database> {
  const db = new SqliteDatabase(databasePath(stateDir));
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
