import { hash } from 'node:crypto';
import type { Database } from '../../store/database.js';

const KEEP_MS = 10 * 60_000;

/** Ties a signature to the first body that came with it, on any server. False for any other body. */
export async function bindSignature(db: Database, signature: string, bodyDigest: string): Promise<boolean> {
  const sql = `INSERT INTO chat_signatures (id, body_digest, received_at) VALUES (?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET body_digest = chat_signatures.body_digest RETURNING body_digest`;
  const params = [hash('sha256', signature), bodyDigest, Date.now()];
  const rows = await db.write<{ body_digest: string }>([{ sql, params }], { sync: true });
  return rows?.[0]?.body_digest === bodyDigest;
}

export async function pruneSignatures(db: Database): Promise<void> {
  await db.write([{ sql: 'DELETE FROM chat_signatures WHERE received_at < ?', params: [Date.now() - KEEP_MS] }]);
}
