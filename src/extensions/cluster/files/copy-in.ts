import { dirname } from 'node:path';
import { DiskStore } from '../../../files/disk-store.js';
import type { Database } from '../../../store/database.js';
import { S3Store } from './s3-store.js';
import type { ObjectStore } from './settings.js';

const BUFFER_BYTES = 1024 * 1024;

/**
 * Copies each whole, unexpired file that `db` has a row for from a single machine's state folder to the bucket, and
 * returns how many. It can be run again.
 */
export async function copyFiles(db: Database, stateDir: string, config: ObjectStore): Promise<number> {
  const [disk, bucket] = [new DiskStore(stateDir), new S3Store(config, dirname(stateDir))];
  const buffer = Buffer.alloc(BUFFER_BYTES);
  const sql = 'SELECT id FROM files WHERE size IS NOT NULL AND expires_at > ?';
  let copied = 0;
  for (const { id } of await db.read<{ id: string }>(sql, [Date.now()])) {
    const reader = await disk.open(id);
    if (!reader) continue;
    try {
      const writer = await bucket.create(id);
      for (let count: number; (count = await reader.read(buffer)) > 0; ) await writer.write(buffer.subarray(0, count));
      await writer.finish();
      copied++;
    } finally {
      await reader.close();
    }
  }
  return copied;
}
