import { type Caller, nameOf, ownerOf, unassigned } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import type { Statement } from '../store/database.js';
import type { Database } from '../store/database.js';
import type { Audit } from './audit.js';
import { isPlainName } from './identity.js';

/** Counts the data that an id stored before tenants were recorded, and whose tenant is unknown. */
export interface Unassigned {
  id: string;
  /** The id is known to have had a tenant, so nobody gets these until they are assigned. */
  withheld: boolean;
  /** The tenant that has them, because the id's tokens name it. */
  tenant?: string;
  calls: number;
  files: number;
  secrets: number;
  submissions: number;
}

type Table = Exclude<keyof Unassigned, 'id' | 'withheld' | 'tenant'>;

/** `same` matches a row that is unique for its owner. On a conflict, the older row is not moved. */
const TABLES: { table: Table; column: string; same?: string[] }[] = [
  { table: 'calls', column: 'caller', same: ['skill', 'idempotency_key'] },
  { table: 'files', column: 'owner' },
  { table: 'secrets', column: 'owner', same: ['session', 'skill', 'name'] },
  { table: 'submissions', column: 'submitter' },
];

interface AssignmentDeps {
  db: Database;
  audit: Audit;
}

/** Lets an admin assign a tenant to the rows whose tenant the upgrade could not determine. */
export class Assignments {
  readonly #deps: AssignmentDeps;

  constructor(deps: AssignmentDeps) {
    this.#deps = deps;
  }

  async list(admin: Caller): Promise<Unassigned[]> {
    const { audit, db } = this.#deps;
    audit.requireAdmin(admin, 'list what has no known tenant');
    const found = new Map<string, Unassigned>();
    for (const { table, column } of TABLES) {
      const sql = `SELECT ${column} AS holder, count(*) AS held FROM ${table} WHERE tenant_unknown = 1 GROUP BY ${column}`;
      for (const { holder, held } of await db.read<{ holder: string; held: number }>(sql)) {
        const name = nameOf(holder);
        const { id } = name;
        const entry = found.get(id) ?? {
          ...name,
          withheld: holder === unassigned(id),
          calls: 0,
          files: 0,
          secrets: 0,
          submissions: 0,
        };
        entry[table] += held;
        found.set(id, entry);
      }
    }
    return [...found.values()].sort((a, b) => a.id.localeCompare(b.id));
  }

  /** Assigns these ids' old data to `tenant`, or to no tenant. Data stored since the upgrade never moves. */
  async assign(admin: Caller, ids: string[], tenant: string | undefined): Promise<void> {
    const { audit, db } = this.#deps;
    audit.requireAdmin(admin, 'assign what has no known tenant');
    if (tenant !== undefined && !isPlainName(tenant))
      throw new SkillError('INVALID_INPUT', 'A tenant must be 1 to 255 printable characters.');
    const known = new Map((await this.list(admin)).map(({ id, tenant }) => [id, ownerOf({ id, tenant })]));
    const stranger = ids.find((id) => !known.has(id));
    if (stranger !== undefined) {
      const message = `${JSON.stringify(stranger)} has nothing to assign, so nothing was changed. "skillyard assign" lists the ids that have.`;
      throw new SkillError('NOT_FOUND', message);
    }
    const detail = tenant === undefined ? undefined : { tenant };
    const statements = ids.flatMap((id) => [
      ...moves(id, known.get(id) ?? id, tenant),
      audit.statement({ actor: admin, action: 'caller.assigned', subject: id, detail }),
    ]);
    await db.write(statements, { sync: true });
  }
}

function moves(id: string, holder: string, tenant: string | undefined): Statement[] {
  const owner = ownerOf({ id, tenant });
  return TABLES.map(({ table, column, same }) => {
    const sql = `UPDATE ${table} SET ${column} = ?, tenant_unknown = 0 WHERE ${column} IN (?, ?) AND tenant_unknown = 1`;
    const params = [owner, holder, unassigned(id)];
    if (!same) return { sql, params };
    const equal = same.map((name) => `newer.${name} = ${table}.${name}`).join(' AND ');
    const taken = `SELECT 1 FROM ${table} AS newer WHERE newer.${column} = ? AND newer.tenant_unknown = 0 AND ${equal}`;
    return { sql: `${sql} AND NOT EXISTS (${taken})`, params: [...params, owner] };
  });
}
