import { availableParallelism } from 'node:os';
import { messageOf } from '../../skill/errors.js';
import type { Problem } from '../../skill/problem.js';
import type { Skill } from '../../skill/skill.js';
import type { Database } from '../../store/database.js';
import type { Catalog, CatalogEntry } from '../catalog.js';
import { findBrokenPromises, rememberContracts } from './contracts.js';

/** Finds all that is wrong with these skills: in their files, on loading their code, and against earlier versions. */
export async function checkSkills(
  entries: readonly CatalogEntry[],
  { catalog, db, tryLoad }: { catalog: Catalog; db: Database; tryLoad: (skill: Skill) => Promise<void> },
): Promise<Problem[]> {
  await rememberContracts(
    db,
    catalog.entries().flatMap(({ skill }) => skill ?? []),
  );
  const found: Problem[][] = [];
  const pending = entries.entries();
  const work = async (): Promise<void> => {
    for (const [index, entry] of pending) {
      const { skill } = entry;
      const failure = skill && (await tryLoad(skill).then(() => undefined, messageOf));
      const problems = [...entry.problems, ...(skill ? await findBrokenPromises(db, skill) : [])];
      if (failure && !entry.problems.some(({ severity }) => severity === 'error')) {
        problems.push({ severity: 'error', file: entry.folder, message: failure });
      }
      found[index] = problems;
    }
  };
  await Promise.all(Array.from({ length: Math.min(availableParallelism(), 8) }, work));
  return found.flat();
}
