import { matchesHost, parseHostPattern } from '../config/host-pattern.js';
import type { Skill } from '../core/skill.js';
import type { Database, Statement } from '../store/database.js';
import { type MachineRights, machineGains, machineRightsOf } from './machine-rights.js';

/** Where a skill could send a secret at the time that the operator granted it. */
export interface Grant {
  name: string;
  skill: string;
  folder: string;
  hosts: string[];
  dependencies: string[];
  /** Absent if it had no programs, data or folders. */
  machine?: MachineRights;
  /** The only hosts that get the value. The code then holds a placeholder. */
  sealed?: string[];
}

type Row = Record<Exclude<keyof Grant, 'sealed'>, string> & { sealed: string | null };

const WITH_SEALS = `SELECT secret_grants.*, secret_seals.hosts AS sealed
  FROM secret_grants LEFT JOIN secret_seals USING (skill, name)`;

export function grantFor(name: string, skill: Skill): Grant {
  const { id, folder, allowedHosts, manifest } = skill;
  const machine = machineRightsOf(skill);
  return {
    name,
    skill: id,
    folder,
    hosts: [...allowedHosts],
    dependencies: manifest.dependencies,
    ...(machine && { machine }),
  };
}

export async function readGrants(db: Database, skill?: string): Promise<Grant[]> {
  const rows = await (skill === undefined
    ? db.read<Row>(`${WITH_SEALS} ORDER BY skill, folder`)
    : db.read<Row>(`${WITH_SEALS} WHERE skill = ?`, [skill]));
  return rows.map(({ machine, sealed, ...row }) => ({
    ...row,
    hosts: JSON.parse(row.hosts) as string[],
    dependencies: JSON.parse(row.dependencies) as string[],
    ...(machine !== '{}' && { machine: JSON.parse(machine) as MachineRights }),
    ...(sealed !== null && { sealed: JSON.parse(sealed) as string[] }),
  }));
}

export function saveGrant({ name, skill, folder, hosts, dependencies, machine = {} }: Grant): Statement {
  const sql = `INSERT INTO secret_grants (skill, name, folder, hosts, dependencies, machine) VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (skill, name, folder) DO UPDATE
    SET hosts = excluded.hosts, dependencies = excluded.dependencies, machine = excluded.machine`;
  return { sql, params: [skill, name, folder, ...[hosts, dependencies, machine].map((each) => JSON.stringify(each))] };
}

/** Without a folder, for every version. It returns a row for each grant. */
export function dropGrants(name: string, skill: string, folder?: string): Statement {
  const sql = 'DELETE FROM secret_grants WHERE skill = ? AND name = ? AND folder = COALESCE(?, folder) RETURNING name';
  return { sql, params: [skill, name, folder ?? null] };
}

/** What the skill now has beyond its grant, if anything. */
export function lapseOf(grant: Grant, skill: Skill): string | undefined {
  const { folder, allowedHosts, manifest } = skill;
  if (folder !== grant.folder) return `the skill is in ${folder}, not ${grant.folder}`;
  const hosts = allowedHosts.filter((host) => !grant.hosts.some((granted) => covers(granted, host)));
  const dependencies = manifest.dependencies.filter((dependency) => !grant.dependencies.includes(dependency));
  const gains = [
    ...hosts.map((host) => `reach ${host}`),
    ...dependencies.map((other) => `invoke ${other}`),
    ...machineGains(grant.machine, machineRightsOf(skill)),
  ];
  return gains.length > 0 ? `the skill may now ${gains.join(' and ')}` : undefined;
}

function covers(granted: string, wanted: string): boolean {
  if (granted === wanted) return true;
  const [outer, inner] = [parseHostPattern(granted), parseHostPattern(wanted)];
  if ('message' in outer || 'message' in inner) return false;
  if (outer.port !== undefined && outer.port !== inner.port) return false;
  // A listed name may lead to a private address, which a wildcard never reaches.
  if (outer.wildcard !== inner.wildcard) return false;
  return outer.host === inner.host || matchesHost(outer, inner.host, undefined);
}
