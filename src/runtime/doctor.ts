import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { DEFAULT_SETTINGS } from '../config/settings.js';
import { messageOf } from '../core/errors.js';
import { diagnoseSandbox } from '../sandbox/confine/open-sandbox.js';
import { databasePath, openDatabase } from '../store/open-database.js';
import { openStateFolder } from '../store/state-folder.js';
import { diagnoseSkills } from './doctor-skills.js';
import { backendOf } from './extensions.js';
import { readProjectSettings } from './project-settings.js';

export interface Finding {
  name: string;
  ok: boolean;
  detail: string;
  fix?: string;
}

/** Tries each thing that a project needs from this machine. It works where the project itself cannot be opened. */
export async function diagnose(projectDir: string): Promise<Finding[]> {
  const dir = resolve(projectDir);
  const findings: Finding[] = [];
  const attempt = async <Value>(
    name: string,
    detail: string,
    work: () => Value,
  ): Promise<Awaited<Value> | undefined> => {
    try {
      const value = await work();
      findings.push({ name, ok: true, detail });
      return value;
    } catch (error) {
      findings.push({ name, ok: false, detail: messageOf(error) });
      return undefined;
    }
  };

  const stateDir = await attempt('project', dir, () => openStateFolder(dir));
  if (!stateDir) return findings;
  const settings = await attempt('settings', 'valid', () => readProjectSettings(dir));
  const backend = settings && backendOf(settings);
  if (backend) {
    for (const check of await backend.loadChecks(settings)) await attempt(check.name, check.detail, () => check.run());
  } else if (settings || existsSync(databasePath(stateDir))) {
    // Settings that cannot be read may be a cluster's.
    await attempt('database', 'SQLite, open and writable', async () => {
      const db = await openDatabase(stateDir, settings);
      await db.write([]).finally(() => db.close());
    });
  }
  if (settings)
    findings.push(...(await diagnoseSkills({ dir, stateDir, settings: () => settings }, backend !== undefined)));
  return [...findings, ...(await diagnoseSandbox({ stateDir, mode: (settings ?? DEFAULT_SETTINGS).sandbox }))];
}
