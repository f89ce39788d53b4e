import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, SkillError } from '../../core/errors.js';
import type { Snapshot } from '../../core/skill.js';
import { linkTree } from './file-tree.js';

/** Links a snapshot into a process's private folder, once `prepare` has resolved. Returns that folder. */
export async function giveCode(
  snapshot: Snapshot,
  folder: string,
  running: () => boolean,
  prepare?: () => Promise<void>,
): Promise<string> {
  const unpin = snapshot.pin();
  try {
    await prepare?.();
    if (snapshot.path) await linkTree(snapshot.path, folder, running);
    if (snapshot.packages && running()) {
      mkdirSync(join(folder, 'node_modules'));
      await linkTree(snapshot.packages, join(folder, 'node_modules'), running);
    }
    if (!running()) throw new Error('it has ended');
    return folder;
  } catch (cause) {
    const message = `The skill's process could not be given its code: ${messageOf(cause)}.`;
    throw new SkillError('SKILL_UNAVAILABLE', message, { cause });
  } finally {
    unpin();
  }
}
