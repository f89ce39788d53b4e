import { join } from 'node:path';
import type { Database } from './database.js';
import { migrate } from './migrate.js';
import { SqliteDatabase } from './sqlite/sqlite.js';

export async function openDatabase(stateDir: string): Promise<Database> {
  const db = new SqliteDatabase(join(stateDir, 'skillyard.db'));
  try {
    await migrate(db);
    return db;
  } catch (error) {
    await db.close();
    throw error;
  }
}
