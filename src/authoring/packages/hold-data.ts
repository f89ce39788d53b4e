import { dataNameOf } from '../../sandbox/folders/data-name.js';
import type { DataStore } from '../../sandbox/folders/data-store.js';
import { isWithin, type PresentSkill } from './present-skills.js';
import type { Review } from './review.js';

/** Keeps the data that is left under these ids from whichever skill has them next. Gives a note for each that has any. */
export async function holdData(data: DataStore, ids: string[]): Promise<string[]> {
  return (await data.hold(ids, true)).map(
    (id) =>
      `The data of the earlier "${id}" is held back. "skillyard data keep ${id}" gives it to the skill of that id, ` +
      `and "skillyard data delete ${id} --all" deletes it.`,
  );
}

/** The names of the data that no skill has once this folder is removed. */
export function dataLeftBy(removed: string, present: PresentSkill[]): string[] {
  const nameOf = ({ id, folder, manifest }: PresentSkill): string =>
    manifest ? dataNameOf({ id, folder, manifest }) : id;
  const staying = new Set(present.filter(({ folder }) => !isWithin(folder, removed)).map(nameOf));
  return present.map(nameOf).filter((name) => !staying.has(name));
}

/** What comes with the ids of a package's skills: the data of their earlier versions, and the operator's paths. */
export function inheritanceNotes(
  { skills }: Review,
  presentIds: string[],
  settings: Record<string, { folders?: Record<string, string> | undefined }>,
): string[] {
  return skills.flatMap(({ id, permissions }) => {
    const asks = (name: string): boolean =>
      permissions.some((each) => each.name === name && each.added.length + each.kept.length > 0);
    const paths = Object.entries(settings[id]?.folders ?? {}).map(([name, path]) => `${name} is ${path}`);
    return [
      ...(asks('data') && presentIds.includes(id) ? [`It gets the data that "${id}" has kept so far.`] : []),
      ...(asks('folders') && paths.length > 0 ? [`For "${id}", the folder ${paths.join(', and ')}.`] : []),
    ];
  });
}
