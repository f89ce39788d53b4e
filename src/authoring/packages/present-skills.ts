import type { Caller } from '../../core/caller.js';
import type { SkillListing } from '../../core/listing.js';
import type { Manifest } from '../../core/manifest.js';
import type { Skill } from '../../core/skill.js';
import type { Secrets } from '../../secrets/secrets.js';

/** What installing and removing use of an open project. */
export interface OpenProject {
  readonly secrets: Secrets;
  readonly skills: {
    list(caller: Caller): Promise<SkillListing[]>;
    find(caller: Caller, ref: string): Skill | undefined;
  };
}

/** A skill that the project has now. */
export interface PresentSkill {
  id: string;
  version: string;
  folder: string;
  manifest: Manifest | undefined;
  /** The secrets that are granted to this id in this folder. */
  granted: string[];
}

export async function presentSkillsOf({ skills, secrets }: OpenProject, caller: Caller): Promise<PresentSkill[]> {
  const listings = await (await secrets.ofProject()).list(caller);
  return (await skills.list(caller)).map(({ id, version, folder }) => ({
    id,
    version,
    folder,
    manifest: skills.find(caller, `${id}@${version}`)?.manifest,
    granted: listings
      .filter(({ grants }) => grants.some((grant) => grant.skill === id && grant.folder === folder && !grant.lapsed))
      .map(({ name }) => name),
  }));
}

export function isWithin(folder: string, outer: string): boolean {
  return `${folder}/`.startsWith(`${outer}/`);
}
