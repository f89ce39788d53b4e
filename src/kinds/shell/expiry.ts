import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { HOUR_MS } from '../../core/durations.js';
import type { Skill } from '../../core/skill.js';
import { dataNameOf } from '../../sandbox/folders/data-name.js';
import type { DataStore } from '../../sandbox/folders/data-store.js';
import type { ShellSection } from './check-shell.js';
import { Workspace } from './workspace.js';

export function keepMsOf({ manifest }: Skill): number {
  return (manifest.shell as ShellSection).expire_hours * HOUR_MS;
}

/** Removes every caller's expired workspaces. Never rejects: what cannot be removed now is tried again the next time. */
export async function expireWorkspaces(shells: readonly Skill[], data: DataStore): Promise<void> {
  for (const name of new Set(shells.map(dataNameOf))) {
    // The versions of a shell share their workspaces.
    const keepMs = Math.max(...shells.filter((shell) => dataNameOf(shell) === name).map(keepMsOf));
    for (const folder of await data.foldersOf(name).catch(() => [])) {
      for (const each of await readdir(folder).catch(() => [])) {
        if (await new Workspace(join(folder, each)).expire(keepMs).catch(() => false)) data.removeIfEmpty(folder);
      }
    }
  }
}
