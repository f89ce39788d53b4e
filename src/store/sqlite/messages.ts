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
export const SQLITE_FULL = 13;

/** How long a request waits for another process's lock. */
export const LOCK_WAIT_MS = 5000;

/** JSON's spelling of the two characters that are stored as others. */
const STAND_INS = /\\u000[01]/;

/** Reads a batch of messages, with its text as `convert` gives it. Few batches hold any that would change. */
export function parseBatch<Message>(json: string, convert: (text: string) => string): Message[] {
  if (!STAND_INS.test(json)) return JSON.parse(json) as Message[];
  return JSON.parse(json, (_, value: unknown) => (typeof value === 'string' ? convert(value) : value)) as Message[];
}
