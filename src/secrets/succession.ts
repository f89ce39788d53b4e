import type { Releases } from '../catalog/releases/releases.js';
import { SkillError } from '../core/errors.js';
import type { Skill } from '../core/skill.js';
import type { Database } from '../store/database.js';
import { lapseOf, readGrants } from './grants.js';

/** Refuses to send traffic to a version that would fail for want of a secret which the current version is granted. */
export async function requireCurrentGrants(
  { db, releases }: { db: Database; releases: Releases },
  next: Skill,
): Promise<void> {
  const current = releases.get(next.id)?.current.skill;
  if (!current) return;
  const grants = await readGrants(db, next.id);
  const holds = (skill: Skill, name: string): boolean =>
    grants.some((grant) => grant.name === name && !lapseOf(grant, skill));
  const lacking = next.manifest.required_secrets.filter((name) => holds(current, name) && !holds(next, name));
  if (lacking.length === 0) return;
  const ref = `${next.id}@${next.version}`;
  const commands = lacking.map((name) => `"skillyard secret grant ${name} --skill ${ref}"`).join(' and ');
  throw new SkillError(
    'INVALID_INPUT',
    `Calls to ${ref} would fail: the grant of ${lacking.join(' and ')} covers only ${current.version}. Run ${commands} first.`,
  );
}
