import { operator } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import type { Problem } from '../../core/problem.js';
import type { Skill } from '../../core/skill.js';
import type { SkillResolver } from '../skill-resolver.js';
import type { Releases } from './releases.js';

export interface SetUpOptions {
  resolver: SkillResolver;
  releases: Releases;
  /** One for each secret that the operator has yet to provide. */
  lackingSecrets: (skill: Skill) => Promise<Problem[]>;
}

/** Refuses to send traffic to a version that lacks something it needs, unless the current version lacks it too. */
export async function requireSetUp(parts: SetUpOptions, next: Skill): Promise<void> {
  const current = parts.releases.get(next.id)?.current.skill;
  if (!current) return;
  const lacks = await lacksOf(parts, next);
  if (lacks.size > 0) for (const known of (await lacksOf(parts, current)).keys()) lacks.delete(known);
  if (lacks.size === 0) return;
  const lines = [...lacks].map(([lack, fix]) => `${lack} ${fix}`);
  throw new SkillError('INVALID_INPUT', `${next.id}@${next.version} is not set up. ${lines.join('\n')}`);
}

/** All that would make calls to this version fail, each with its fix. */
export async function setUpWarnings(parts: SetUpOptions, skill: Skill): Promise<string[]> {
  return Array.from(await lacksOf(parts, skill), ([lack, fix]) => `${lack} ${fix}`);
}

/** What the skill, and all that it may invoke, lack. Each comes with its fix. */
async function lacksOf(
  { resolver, releases, lackingSecrets }: SetUpOptions,
  skill: Skill,
): Promise<Map<string, string>> {
  const lacks = new Map<string, string>();
  const reached = new Set([skill]);
  for (const each of reached) {
    for (const { message, fix = '' } of await lackingSecrets(each)) lacks.set(`"${each.id}": ${message}`, fix);
    for (const ref of each.manifest.dependencies) {
      const dependency = resolver.find(operator('library'), ref);
      if (dependency && !releases.isDisabled(dependency)) reached.add(dependency);
      else
        lacks.set(`"${each.id}" needs ${ref}, which is missing, broken or switched off.`, 'Mend or enable it first.');
    }
  }
  return lacks;
}
