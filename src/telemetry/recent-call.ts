import { setTimeout as sleep } from 'node:timers/promises';
import type { ProjectParts } from '../catalog/parts.js';
import type { CallRecord } from '../core/call-record.js';
import { findCall } from './call-queries.js';

const LOOKS = 5;
const LOOK_EVERY_MS = 100;

/** Finds a call that may just have ended. In a cluster, the node that answered it may not have written its batch yet. */
export async function findRecentCall(
  { db, cluster }: Pick<ProjectParts, 'db' | 'cluster'>,
  id: string,
): Promise<CallRecord | undefined> {
  for (let look = 1; ; look++) {
    const record = await findCall(db, id);
    if (record || !cluster || look === LOOKS) return record;
    await sleep(LOOK_EVERY_MS);
  }
}
