import { availableParallelism } from 'node:os';
import type { Audit } from '../../auth/audit.js';
import type { Settings } from '../../config/settings.js';
import type { Caller } from '../../core/caller.js';
import { messageOf } from '../../core/errors.js';
import type { Problem } from '../../core/problem.js';
import type { Skill } from '../../core/skill.js';
import { parseRef } from '../../core/skill-ref.js';
import type { Database } from '../../store/database.js';
import type { Catalog, CatalogEntry } from '../catalog.js';
import type { SkillResolver } from '../skill-resolver.js';
import { findBrokenPromises, rememberContracts } from './contracts.js';
import type { Releases } from './releases.js';

export interface CheckOptions {
  dir: string;
  settings: () => Settings;
  audit: Audit;
  catalog: Catalog;
  resolver: SkillResolver;
  releases: Releases;
  db: Database;
  projectProblems: () => Promise<Problem[]>;
  tryLoad: (skill: Skill) => Promise<void>;
  problemsOfEach: (skill: Skill, caller: Caller) => Promise<Problem[]>;
  problemsOfAll: (skills: Skill[]) => Promise<Problem[]>;
}

/** Finds all that is wrong with every skill, or the one named: in its files, on loading its code, and against earlier versions. */
export async function checkSkills(
  caller: Caller,
  name: string | undefined,
  parts: CheckOptions,
): Promise<{ checked: number; problems: Problem[] }> {
  const { audit, catalog, resolver, db } = parts;
  audit.requireAdmin(caller, 'check skills');
  const ref = name === undefined ? undefined : parseRef(name);
  await (ref ? catalog.whenRead(ref.id) : catalog.readAgain());
  const named = ref && resolver.entry(caller, ref);
  const entries = !named ? catalog.entries() : ref.range ? [named] : catalog.versionsOf(ref.id);
  await rememberContracts(db, skillsOf(catalog.entries()));

  const found: Problem[][] = [];
  const pending = entries.entries();
  const work = async (): Promise<void> => {
    for (const [index, entry] of pending) found[index] = await checkEntry(entry, caller, parts);
  };
  await Promise.all(Array.from({ length: Math.min(availableParallelism(), 8) }, work));
  const gone = [...parts.releases.all()]
    .map(({ current }) => current)
    .filter((current) => (!ref || ref.id === current.id) && !catalog.versionsOf(current.id).includes(current))
    .flatMap(({ problems }) => problems);
  const problems = [
    ...(named ? [] : await parts.projectProblems()),
    ...gone,
    ...found.flat(),
    ...(await checkNeeds(entries, parts)),
    ...(await parts.problemsOfAll(skillsOf(entries))),
  ];
  return { checked: entries.length, problems };
}

async function checkEntry(
  entry: CatalogEntry,
  caller: Caller,
  { db, tryLoad, problemsOfEach }: CheckOptions,
): Promise<Problem[]> {
  const { skill } = entry;
  if (!skill) return entry.problems;
  const failure = await tryLoad(skill).then(() => undefined, messageOf);
  const problems = [...entry.problems];
  if (failure && !problems.some(({ severity }) => severity === 'error')) {
    problems.push({ severity: 'error', file: entry.folder, message: failure });
  }
  return [...problems, ...(await findBrokenPromises(db, skill)), ...(await problemsOfEach(skill, caller))];
}

async function checkNeeds(
  entries: readonly CatalogEntry[],
  { dir, settings, catalog }: CheckOptions,
): Promise<Problem[]> {
  const context = { dir, settings, builder: catalog.builder, all: skillsOf(catalog.entries()) };
  const problems: Problem[] = [];
  for (const kind of new Set(entries.map((entry) => entry.kind))) {
    const skills = skillsOf(entries.filter((entry) => entry.kind === kind));
    problems.push(...((await kind?.checkNeeds?.(skills, context)) ?? []));
  }
  return problems;
}

function skillsOf(entries: readonly CatalogEntry[]): Skill[] {
  return entries.flatMap(({ skill }) => skill ?? []);
}
