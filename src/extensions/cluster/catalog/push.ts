import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Limits } from '../../../config/settings.js';
import { SkillError } from '../../../core/errors.js';
import { SKILLS } from '../../../core/layout.js';
import type { Database, Statement } from '../../../store/database.js';
import { type FolderChange, FolderTable } from './folder-table.js';
import { LocalSkills, type Survey } from './local-skills.js';

export interface FolderStatus {
  folder: string;
  /** `older` is content that the cluster once had. `released` is what the marketplace put there. */
  state: 'same' | 'new' | 'changed' | 'older' | 'cluster_only' | 'released' | 'refused';
  local?: string | undefined;
  cluster?: string | undefined;
  reason?: string | undefined;
}

export interface Pushed {
  published: string[];
  removed: string[];
}

export interface PushOptions {
  /** Removes the folders that only the cluster has, but for the marketplace's. */
  prune?: boolean | undefined;
  /** Gives the statement that records the change. */
  record?: (pushed: Pushed) => Statement;
}

const RELEASED = `${SKILLS}/@market/`;

/** Every folder that the project in `dir` or the cluster has, in order. */
export async function compareSkills(db: Database, dir: string, limits: Limits): Promise<FolderStatus[]> {
  const table = new FolderTable(db);
  const { digests, refused } = await new LocalSkills(dir, () => limits).survey();
  const { digests: present } = await table.read();
  const statuses: FolderStatus[] = [];
  for (const folder of [...new Set([...digests.keys(), ...refused.keys(), ...present.keys()])].sort()) {
    const [local, cluster, reason] = [digests.get(folder), present.get(folder), refused.get(folder)];
    let state: FolderStatus['state'];
    if (reason) state = 'refused';
    else if (!local) state = folder.startsWith(RELEASED) ? 'released' : 'cluster_only';
    else if (local === cluster) state = 'same';
    else if (await table.everHad(folder, local)) state = 'older';
    else state = cluster ? 'changed' : 'new';
    statuses.push({ folder, state, local, cluster, reason });
  }
  return statuses;
}

/** Gives the cluster the skills of the project in `dir`, all at once or not at all. */
export async function pushSkills(
  db: Database,
  dir: string,
  limits: Limits,
  options: PushOptions = {},
): Promise<Pushed> {
  const table = new FolderTable(db);
  const local = new LocalSkills(dir, () => limits);
  const survey = await local.survey();
  checkFit(dir, survey, options.prune);
  const archiveOf: LocalSkills['archiveOf'] = (folder, digest) =>
    local.archiveOf(folder, digest) ?? refuse(`${folder} changed while it was read. Push again.`);
  const { put, remove } = await table.change(async ({ digests }) => {
    const change: FolderChange = { put: new Map(), remove: [] };
    for (const [folder, digest] of survey.digests)
      if (digests.get(folder) !== digest || !(await table.isWhole(digest))) change.put.set(folder, digest);
    if (options.prune)
      change.remove = [...digests.keys()].filter((one) => !survey.digests.has(one) && !one.startsWith(RELEASED));
    const record = options.record?.({ published: [...change.put.keys()], removed: change.remove });
    return { ...change, also: record ? [record] : [] };
  }, archiveOf);
  return { published: [...put.keys()].sort(), removed: remove.sort() };
}

function checkFit(dir: string, { digests, refused, strays }: Survey, prune: boolean | undefined): void {
  const [first] = refused;
  if (first) refuse(`${first[0]} cannot go to the cluster. ${first[1]}`);
  if (!prune) return;
  if (digests.size === 0) {
    const what = existsSync(join(dir, SKILLS)) ? 'no skill' : `no folder ${SKILLS}`;
    refuse(`${dir} has ${what}, so --prune would empty the cluster. Name the project with --dir.`);
  }
  // A skill may be hiding behind a dead link or a misnamed manifest.
  const doubt = strays.find(({ severity, file }) => severity === 'error' || !existsSync(join(dir, file)));
  if (doubt) refuse(`${doubt.file}: ${doubt.message} Mend that before --prune.`);
}

function refuse(message: string): never {
  throw new SkillError('INVALID_INPUT', `Nothing was pushed. ${message}`);
}
