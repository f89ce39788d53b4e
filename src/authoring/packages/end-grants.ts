import type { Caller } from '../../core/caller.js';
import { isWithin, type OpenProject } from './present-skills.js';

export interface RemainingGrant {
  name: string;
  skill: string;
  folder: string;
}

/**
 * Ends the grants of secrets in the folder that `remove` empties, or whatever next takes that id and folder would get
 * them. `left` are those that could not be told apart from another version's.
 */
export async function endingGrants<Removal extends { folder: string }>(
  project: OpenProject,
  caller: Caller,
  remove: () => Promise<Removal>,
): Promise<Removal & { left: RemainingGrant[] }> {
  const secrets = await project.secrets.ofProject();
  const grants = (await secrets.list(caller)).flatMap(({ name, grants }) =>
    grants.map((grant) => ({ name, ...grant })),
  );
  const listings = await project.skills.list(caller);
  const removal = await remove();
  const left: RemainingGrant[] = [];
  for (const grant of grants.filter(({ folder }) => isWithin(folder, removal.folder))) {
    const version = listings.find((one) => one.id === grant.skill && one.folder === grant.folder)?.version;
    const alone = grants.every((one) => one === grant || one.name !== grant.name || one.skill !== grant.skill);
    if (alone || version) await secrets.revoke(caller, grant.name, alone ? grant.skill : `${grant.skill}@${version}`);
    else left.push(grant);
  }
  return { ...removal, left };
}
