import type { SqlValue, Statement } from '../database.js';

export interface ReadRequest {
  id: number;
  sql: string;
  params: SqlValue[];
}

export interface WriteRequest {
  id: number;
  statements: Statement[];
  sync: boolean;
}

export type Request = ReadRequest | WriteRequest;

export interface Reply {
  id: number;
  rows?: unknown[] | undefined;
  /** `code` is SQLite's primary result code. */
  error?: { code: number; message: string };
}

export const SQLITE_BUSY = 5;
export const SQLITE_CORRUPT = 11;
export const SQLITE_FULL = 13;
export const SQLITE_NOTADB = 26;

/** How long a request waits for another process's lock. */
export const LOCK_WAIT_MS = 5000;
