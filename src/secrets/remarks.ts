import type { Settings } from '../config/settings.js';
import { nearest } from '../core/nearest.js';
import type { OpenSecretsDeps } from './lookup.js';
import { IS_LIVE } from './store.js';
import { ruleOf } from './value.js';

/** Why a value that was just stored may not be the one that calls get. */
export type Remark = { message: string } & (
  | { kind: 'undeclared'; nearest?: string }
  /** `source` is `store`, or a place from the settings. */
  | { kind: 'skill_value'; skill: string; source: string }
  | { kind: 'user_values'; users: number }
);

/** For a value of the project or, with `ofSkill`, of a skill. */
export async function remarksOn(deps: OpenSecretsDeps, name: string, ofSkill: boolean): Promise<Remark[]> {
  const { catalog, settings } = deps;
  await catalog.verify();
  const skills = catalog.entries().flatMap(({ skill }) => skill ?? []);
  const declared = new Set([
    ...skills.flatMap(({ manifest }) => manifest.required_secrets),
    ...clientSecrets(settings()),
  ]);
  if (!declared.has(name)) return [undeclared(name, declared)];
  const askers = skills.filter(({ manifest }) => manifest.required_secrets.includes(name)).map(({ id }) => id);
  return [...(ofSkill ? [] : await skillValues(deps, name, new Set(askers))), ...(await userValues(deps, name))];
}

function clientSecrets({ secrets }: Settings): string[] {
  return Object.values(secrets.names).flatMap(({ oauth }) => oauth?.client_secret_name ?? []);
}

function undeclared(name: string, declared: Set<string>): Remark {
  const [near] = nearest(name, declared);
  const guess = near ? ` Did you mean ${near}?` : '';
  return {
    kind: 'undeclared',
    ...(near && { nearest: near }),
    message: `No skill has ${name} among its required_secrets, so nothing uses it yet.${guess} "skillyard secret delete ${name}" removes it.`,
  };
}

async function skillValues({ store, settings }: OpenSecretsDeps, name: string, askers: Set<string>): Promise<Remark[]> {
  const stored = (await store.ownedBy('')).filter((row) => row.name === name);
  const sources = new Map([
    ...stored.map(({ skill }) => [skill, 'store'] as const),
    ...Object.entries(ruleOf(settings(), name).from_by_skill ?? {}),
  ]);
  return [...sources]
    .filter(([skill]) => askers.has(skill))
    .map(([skill, source]) => {
      const fix =
        source === 'store'
          ? `run "skillyard secret delete ${name} --skill ${skill} --keep-grant"`
          : `remove secrets.names.${name}.from_by_skill.${skill} from skillyard.yaml`;
      const message = `"${skill}" has a value of its own, and goes on using that. To give it the project's, ${fix}.`;
      return { kind: 'skill_value', skill, source, message };
    });
}

async function userValues({ db }: OpenSecretsDeps, name: string): Promise<Remark[]> {
  const sql = `SELECT COUNT(DISTINCT owner) AS users FROM secrets WHERE owner <> '' AND name = ? AND ${IS_LIVE}`;
  const users = (await db.read<{ users: number }>(sql, [name, Date.now()]))[0]?.users;
  if (!users) return [];
  const who = users === 1 ? '1 user has a value' : `${users} users have values`;
  const message = `${who} of their own, which their calls go on using. "skillyard secret delete ${name} --user ID" removes a user's.`;
  return [{ kind: 'user_values', users, message }];
}
