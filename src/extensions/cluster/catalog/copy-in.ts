import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Limits } from '../../../config/settings.js';
import type { Database } from '../../../store/database.js';
import { Blobs } from './blobs.js';
import { pushSkills } from './push.js';

/** Gives the cluster the skills of the project in `dir`. Returns how many folders it did not have yet. */
export async function copySkills(cluster: Database, dir: string, limits: Limits): Promise<number> {
  return (await pushSkills(cluster, dir, limits)).published.length;
}

/** Copies the package of each submission that the cluster has a row for, from a single machine's state folder. */
export async function copyPackages(cluster: Database, stateDir: string): Promise<number> {
  const blobs = new Blobs(cluster);
  let copied = 0;
  for (const { id } of await cluster.read<{ id: string }>('SELECT id FROM submissions')) {
    const path = join(stateDir, 'market/packages', id);
    if (!existsSync(path)) continue;
    await blobs.put(id, readFileSync(path));
    copied++;
  }
  return copied;
}
