import type { Caller } from '../../../core/caller.js';
import type { Runtime } from '../../../runtime/runtime.js';
import type { CatalogEntry } from './wire.js';

/** What the caller may see, with the fields that people filter by. */
export async function catalogOf({ skills }: Runtime, caller: Caller, id?: string): Promise<CatalogEntry[]> {
  const listings = (await skills.list(caller)).filter((listing) => id === undefined || listing.id === id);
  return listings.map((listing) => {
    const skill = skills.find(caller, listing.current ? listing.id : `${listing.id}@${listing.version}`);
    if (skill?.folder !== listing.folder) return listing;
    const { name, owner, group, kind, required_secrets } = skill.manifest;
    return { ...listing, name, owner, group, kind, required_secrets };
  });
}
