import { setTimeout as sleep } from 'node:timers/promises';
import type { CallRecord } from '../core/call-record.js';
import type { Database } from '../store/database.js';
import { findCall } from './call-queries.js';

const LOOKS = 5;
const LOOK_EVERY_MS = 100;

export interface RecentCallOptions {
  db: Database;
  clustered: boolean;
}

/** Finds a call that may just have ended. In a cluster, the node that answered it may not have written its batch yet. */
export async function findRecentCall(
  { db, clustered }: RecentCallOptions,
  id: string,
): Promise<CallRecord | undefined> {
  for (let look = 1; ; look++) {
    const record = await findCall(db, id);
    if (record || !clustered || look === LOOKS) return record;
    await sleep(LOOK_EVERY_MS);
  }
}
