import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from '../store/database.js';
import type { ClusterConfig } from '../config/settings/sections/cluster.js';
import type { CallRecord } from '../core/call-record.js';
import { findCall } from './call-queries.js';

const LOOKS = 5;
const LOOK_EVERY_MS = 100;

export interface RecentCallOptions {
  db: Database;
  cluster: ClusterConfig | undefined;
}

/** Finds a call that may just have ended. In a cluster, the node that answered it may not have written its batch yet. */
export async function findRecentCall({ db, cluster }: RecentCallOptions, id: string): Promise<CallRecord | undefined> {
  for (let look = 1; ; look++) {
    const record = await findCall(db, id);
    if (record || !cluster || look === LOOKS) return record;
    await sleep(LOOK_EVERY_MS);
  }
}
