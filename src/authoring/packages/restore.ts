import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, SkillError } from '../../core/errors.js';
import { apply, guardOwnWork, inspect } from './installed.js';
import { LOCKFILE, type LockEntry, readLock } from './lockfile.js';
import { withNames } from './rename-skills.js';
import { describeSource, fetchLocked, type InstallTarget } from './sources.js';

export interface Restored {
  folder: string;
  status: 'unchanged' | 'restored' | 'failed';
  /** Where local work was moved. */
  kept?: string | undefined;
  error?: string;
}

/** Makes each folder of the lockfile hold the bytes that it names. One that fails does not hold up the others. */
export async function restore(project: InstallTarget, force: boolean): Promise<Restored[]> {
  if (!existsSync(join(project.dir, LOCKFILE))) {
    throw new SkillError(
      'NOT_FOUND',
      `There is no ${LOCKFILE} in ${project.dir}. Name a package, a folder or a git URL to install.`,
    );
  }
  const results: Restored[] = [];
  for (const [folder, entry] of Object.entries(readLock(project.dir).packages)) {
    results.push(
      await restoreOne(project, folder, entry, force).catch((error: unknown) => ({
        folder,
        status: 'failed' as const,
        error: messageOf(error),
      })),
    );
  }
  return results;
}

async function restoreOne(project: InstallTarget, folder: string, entry: LockEntry, force: boolean): Promise<Restored> {
  const state = inspect(project, folder, entry);
  if (state.digest === entry.digest) return { folder, status: 'unchanged' };
  guardOwnWork(folder, state, force);
  const { files, digest, signer } = withNames(await fetchLocked(entry.source, project), entry.names);
  if (digest !== entry.digest || (entry.signer && signer !== entry.signer)) {
    const what = digest === entry.digest ? 'signer' : 'files';
    throw new SkillError(
      'INVALID_INPUT',
      `${describeSource(entry.source)} no longer has the ${what} that ${LOCKFILE} names. Put the original back, or install it by name to review the change.`,
    );
  }
  return {
    folder,
    status: 'restored',
    kept: await apply(project, { folder, expected: entry, next: { entry, files }, force }),
  };
}
