import { checkHostPattern, type HostPattern, matchesHost, parseHostPattern } from '../../config/host-pattern.js';
import { invalidInput } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import { Allowlist } from '../../egress/allowlist.js';
import type { Database, Statement } from '../../store/database.js';
import type { Grant } from '../grants.js';

/** What `secret set` and `secret grant` are told. With neither, a seal stays as it is. */
export interface Sealing {
  host?: readonly string[] | undefined;
  unsealed?: boolean | undefined;
}

/** By the secret's name. */
export async function readSeals(db: Database, skill: string): Promise<Map<string, string[]>> {
  const sql = 'SELECT name, hosts FROM secret_seals WHERE skill = ? ORDER BY name';
  const rows = await db.read<{ name: string; hosts: string }>(sql, [skill]);
  return new Map(rows.map(({ name, hosts }) => [name, JSON.parse(hosts) as string[]]));
}

export function saveSeal({ skill, name, sealed }: Grant): Statement {
  if (!sealed) return { sql: 'DELETE FROM secret_seals WHERE skill = ? AND name = ?', params: [skill, name] };
  const sql = `INSERT INTO secret_seals (skill, name, hosts) VALUES (?, ?, ?)
    ON CONFLICT (skill, name) DO UPDATE SET hosts = excluded.hosts`;
  return { sql, params: [skill, name, JSON.stringify(sealed)] };
}

/** A seal ends with the last grant that it holds for. */
export function dropUnusedSeal(name: string, skill: string): Statement {
  const sql = `DELETE FROM secret_seals WHERE skill = ? AND name = ?
    AND NOT EXISTS (SELECT 1 FROM secret_grants WHERE skill = ? AND name = ?)`;
  return { sql, params: [skill, name, skill, name] };
}

/** Its caller writes the code, and could simply print a value. */
export function takesSealedOnly({ traits }: Skill): boolean {
  return traits.callerCode === true;
}

/** The hosts that a grant is to be sealed to, if any. */
export async function sealFor(
  db: Database,
  name: string,
  skill: Skill,
  { host, unsealed }: Sealing,
): Promise<string[] | undefined> {
  if (host && unsealed) throw invalidInput('Give --host or --unsealed, not both.');
  if (host?.length === 0) throw invalidInput('Name at least one host to seal the secret to.');
  if (host) return [...new Set(host.map((written) => reachable(written, skill)))];
  const kept = unsealed ? undefined : (await readSeals(db, skill.id)).get(name);
  if (kept || !takesSealedOnly(skill)) return kept;
  throw invalidInput(
    `"${skill.id}" runs its caller's commands, which could print ${name}, so it takes only sealed secrets. Add --host with the host that the secret is for. ${reachOf(skill)}`,
  );
}

function reachable(written: string, skill: Skill): string {
  const checked = checkHostPattern(written);
  if ('message' in checked) throw invalidInput(`--host: ${checked.message} ${checked.fix}`);
  const wanted = parseHostPattern(checked.pattern) as HostPattern;
  const overlaps = (allowed: HostPattern): boolean =>
    matchesHost(wanted, allowed.wildcard ? `.${allowed.host}` : allowed.host, allowed.port);
  const isListed = new Allowlist(skill.allowedHosts).listing(
    `${wanted.wildcard ? '.' : ''}${wanted.host}`,
    wanted.port,
  );
  if (isListed || skill.allowedHosts.map(parseHostPattern).some((each) => 'host' in each && overlaps(each)))
    return checked.pattern;
  throw invalidInput(
    `"${skill.id}" may not reach ${checked.pattern}, so a secret that is sealed to it would never be sent. ${reachOf(skill)}`,
  );
}

function reachOf({ allowedHosts }: Skill): string {
  return allowedHosts.length > 0
    ? `It may reach ${allowedHosts.join(', ')}.`
    : 'First add the host to its network_policy.allowed_hosts.';
}
