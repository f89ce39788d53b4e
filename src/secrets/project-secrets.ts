import { matches } from '../auth/role-rules.js';
import { type Caller, describeOwner, nameOf, ownerOf, unassigned } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import type { JsonObject } from '../core/json.js';
import { parseRef } from '../core/skill-ref.js';
import type { Skill } from '../core/skill.js';
import type { Statement } from '../store/database.js';
import { dropGrants, type Grant, grantFor, lapseOf, readGrants, saveGrant } from './grants.js';
import type { OpenSecretsDeps } from './lookup.js';
import { type Remark, remarksOn } from './remarks.js';
import { whyUnsealable } from './sealing/placeholder.js';
import { dropUnusedSeal, type Sealing, saveSeal, sealFor } from './sealing/seals.js';
import { IS_LIVE, type StoredSecret } from './store.js';
import { checkName, ruleOf, sourceOf } from './value.js';

/** All that is known of one name, but its values. */
export interface SecretListing {
  name: string;
  /** One without a skill is the project's. `source` is `store`, or a place from the settings. */
  values: { skill?: string; source: string; updated_at?: string }[];
  /** How many users have a value of their own. */
  users: number;
  /** One for each of those users, whatever sessions they have values for. */
  user_values: { user: string; tenant?: string; source: 'store' | 'oauth'; updated_at: string }[];
  grants: (Omit<Grant, 'name'> & { lapsed?: string })[];
}

/** What an admin does with secrets. Nothing here gives a value back. */
export class ProjectSecrets {
  readonly #deps: OpenSecretsDeps;

  constructor(deps: OpenSecretsDeps) {
    this.#deps = deps;
  }

  async list(caller: Caller): Promise<SecretListing[]> {
    const { audit, db, store, settings, catalog } = this.#deps;
    audit.requireAdmin(caller, 'list secrets');
    await catalog.verify();
    const listings = new Map<string, SecretListing>();
    const entry = (name: string): SecretListing => {
      if (!listings.has(name)) listings.set(name, { name, values: [], users: 0, user_values: [], grants: [] });
      return listings.get(name) as SecretListing;
    };
    for (const [name, { from, from_by_skill = {} }] of Object.entries(settings().secrets.names)) {
      const bySkill = Object.entries(from_by_skill).map(([skill, source]) => ({ skill, source }));
      entry(name).values.push(...(from ? [{ source: from }] : []), ...bySkill);
    }
    for (const { name, skill, updated_at } of await store.ownedBy('')) {
      const updated = new Date(updated_at).toISOString();
      entry(name).values.push({ ...(skill && { skill }), source: 'store', updated_at: updated });
    }
    const sql = `SELECT name, owner, min(kind) AS kind, max(updated_at) AS updated_at FROM secrets
      WHERE owner <> '' AND ${IS_LIVE} GROUP BY name, owner ORDER BY owner`;
    for (const { name, owner, kind, updated_at } of await db.read<StoredSecret>(sql, [Date.now()])) {
      const { id: user, ...tenant } = nameOf(owner);
      const source = kind === 'oauth' ? 'oauth' : 'store';
      entry(name).user_values.push({ user, ...tenant, source, updated_at: new Date(updated_at).toISOString() });
      entry(name).users++;
    }
    for (const grant of await readGrants(db)) {
      const { name, ...shown } = grant;
      const skill = catalog.versionsOf(grant.skill).find(({ folder }) => folder === grant.folder)?.skill;
      const lapsed = skill ? lapseOf(grant, skill) : 'the skill is gone from its folder, or broken';
      entry(name).grants.push({ ...shown, ...(lapsed && { lapsed }) });
    }
    return [...listings.keys()].sort().map(entry);
  }

  /** For skills it grants too. For the project it grants nothing. */
  async set(
    caller: Caller,
    name: string,
    given: unknown,
    ref?: string | string[],
    sealing: Sealing = {},
  ): Promise<Grant[]> {
    const { audit, store, rules, settings, log } = this.#deps;
    audit.requireAdmin(caller, 'set a secret for the project or a skill');
    checkName(name);
    const value = rules.accept(name, given);
    if (ref === undefined && (sealing.host || sealing.unsealed))
      throw new SkillError('INVALID_INPUT', 'A secret is sealed for a skill. Add --skill. Nothing was stored.');
    const grants = ref === undefined ? [] : await this.#grantsFor(caller, name, ref, sealing);
    if (grants.some(({ sealed }) => sealed)) refuseUnsealable(name, value);
    const levels = ref === undefined ? [''] : grants.map(({ skill }) => skill);
    const source = levels.map((skill) => sourceOf(ruleOf(settings(), name), skill)).find(Boolean);
    if (source) {
      const message = `skillyard.yaml says that ${name} comes from ${source}. Change it there, or remove that line first.`;
      throw new SkillError('INVALID_INPUT', message);
    }
    if ((await store.ownedBy('')).some((row) => !store.hasKeyOf(row))) {
      const message = `Some secrets were stored under another key than ${name} is now. Every process needs the same SKILLYARD_KEY.`;
      log({ level: 'warn', message });
    }
    await this.#commit([
      ...levels.flatMap((skill) => [
        ...store.put({ owner: '', session: '', skill, name }, 'value', value),
        this.#audited(caller, 'set', name, skill ? { skill } : {}),
      ]),
      ...grants.flatMap((grant) => this.#granting(caller, grant)),
    ]);
    return grants;
  }

  /** What to tell an admin who has just set a value, for the project or for the skills of `ref`. */
  async remarks(caller: Caller, name: string, ref: string | undefined): Promise<Remark[]> {
    this.#deps.audit.requireAdmin(caller, 'list secrets');
    return remarksOn(this.#deps, name, ref !== undefined);
  }

  async grant(caller: Caller, name: string, ref: string | string[], sealing: Sealing = {}): Promise<Grant[]> {
    this.#deps.audit.requireAdmin(caller, 'grant a secret');
    checkName(name);
    const grants = await this.#grantsFor(caller, name, ref, sealing);
    const { store } = this.#deps;
    for (const { skill } of sealing.host ? grants : []) {
      const [row] = await store.candidates({ owner: '', session: '', skill }, [name]);
      if (row && store.hasKeyOf(row)) refuseUnsealable(name, store.open(row));
    }
    await this.#commit(grants.flatMap((grant) => this.#granting(caller, grant)));
    return grants;
  }

  /** A bare id or a pattern covers every version, and works for a skill that is gone. */
  async revoke(caller: Caller, name: string, ref: string): Promise<void> {
    const { audit, db, resolver } = this.#deps;
    audit.requireAdmin(caller, 'revoke a secret');
    checkName(name);
    const { id, range } = parseRef(ref);
    const folder = range === undefined ? undefined : resolver.entry(caller, { id, range }).folder;
    const ids = isPattern(id) ? skillsAmong(await readGrants(db), name, id) : [id];
    await this.#commit(
      ids.flatMap((skill) => [
        { ...dropGrants(name, skill, folder), required: true },
        dropUnusedSeal(name, skill),
        this.#audited(caller, 'revoked', name, { skill: isPattern(id) ? skill : ref }),
      ]),
      `${name} is not granted to "${ref}".`,
    );
  }

  /** Without `keepGrant` a skill loses its grant with its value, or it would silently go on with the project's. */
  async delete(
    caller: Caller,
    name: string,
    of: { skill?: string | undefined; user?: string | undefined; tenant?: string | undefined },
    { keepGrant = false }: { keepGrant?: boolean | undefined } = {},
  ): Promise<void> {
    const { audit, store } = this.#deps;
    audit.requireAdmin(caller, 'delete a secret of the project, a skill or another user');
    checkName(name);
    const { user, tenant } = of;
    if (tenant !== undefined && !(tenant && user))
      throw new SkillError('INVALID_INPUT', 'Name a tenant together with its user.');
    const skill = of.skill === undefined ? '' : parseRef(of.skill).id;
    if (user === '' || (of.skill !== undefined && (!skill || user))) {
      throw new SkillError('INVALID_INPUT', 'Name one skill or one user, or neither for the value of the project.');
    }
    if (keepGrant && !skill) throw new SkillError('INVALID_INPUT', 'Only a skill has a grant to keep. Add --skill.');
    const levels = isPattern(skill) ? skillsAmong(await store.ownedBy(''), name, skill) : [skill];
    const sql = 'DELETE FROM secrets WHERE owner IN (?, ?) AND name = ? RETURNING name';
    const owner = ownerOf({ id: user ?? '', tenant });
    await this.#commit(
      levels.flatMap((level) => [
        user
          ? { sql, params: [owner, tenant ? owner : unassigned(user), name], required: true }
          : store.remove({ owner: '', session: '', skill: level, name }),
        ...(level && !keepGrant ? [dropGrants(name, level), dropUnusedSeal(name, level)] : []),
        this.#audited(caller, 'deleted', name, {
          ...(level && { skill: level }),
          ...(keepGrant && { kept_grant: true }),
          ...(user && { user }),
          ...(tenant && { user_tenant: tenant }),
        }),
      ]),
      `No value of ${name} is stored for ${describeOwner(owner) || skill || 'the project'}.${user && !tenant ? ' If the user has a tenant, name it too.' : ''}`,
    );
  }

  async #grantsFor(caller: Caller, name: string, refs: string | string[], sealing: Sealing): Promise<Grant[]> {
    const grants: Grant[] = [];
    for (const skill of await this.#skillsFor(caller, name, refs)) {
      const sealed = await sealFor(this.#deps.db, name, skill, sealing);
      grants.push({ ...grantFor(name, skill), ...(sealed && { sealed }) });
    }
    return grants;
  }

  /** A pattern stands for the skills that match it now, so a skill added later gets no grant. */
  async #skillsFor(caller: Caller, name: string, refs: string | string[]): Promise<Skill[]> {
    const { catalog, resolver } = this.#deps;
    await catalog.verify();
    if (Array.isArray(refs) || !isPattern(refs)) return [refs].flat().map((ref) => this.#skillFor(caller, name, ref));
    const skills = [...new Set(catalog.entries().map(({ id }) => id))]
      .filter((id) => fits(refs, id))
      .flatMap((id) => resolver.find(caller, id) ?? [])
      .filter(({ manifest }) => manifest.required_secrets.includes(name));
    if (skills.length > 0) return skills;
    throw new SkillError('INVALID_INPUT', `No skill that matches "${refs}" has ${name} among its required_secrets.`);
  }

  /** An id without a version means only the current one, so a version added later gets no grant. */
  #skillFor(caller: Caller, name: string, ref: string): Skill {
    const { id, skill, folder } = this.#deps.resolver.entry(caller, parseRef(ref));
    if (!skill) throw new SkillError('SKILL_UNAVAILABLE', `"${id}" is broken. "skillyard check ${id}" says why.`);
    const declared = skill.manifest.required_secrets;
    if (declared.includes(name)) return skill;
    const has = declared.length > 0 ? `It declares ${declared.join(', ')}.` : `Add it in ${folder}/skill.yaml first.`;
    throw new SkillError('INVALID_INPUT', `"${id}" does not have ${name} among its required_secrets. ${has}`);
  }

  #granting(caller: Caller, grant: Grant): Statement[] {
    const { name, ...detail } = grant;
    return [saveGrant(grant), saveSeal(grant), this.#audited(caller, 'granted', name, detail)];
  }

  #audited(actor: Caller, verb: string, subject: string, detail: JsonObject): Statement {
    return this.#deps.audit.statement({ actor, action: `secret.${verb}`, subject, detail });
  }

  async #commit(statements: Statement[], whenAbsent = ''): Promise<void> {
    if (statements.length > 0 && (await this.#deps.db.write(statements, { sync: true }))) return;
    throw new SkillError('NOT_FOUND', `${whenAbsent} "skillyard secret list" shows what there is.`);
  }
}

/** A "*" after "@" is a range of versions. */
function isPattern(ref: string): boolean {
  return ref.includes('*') && !ref.includes('@');
}

function fits(pattern: string, id: string): boolean {
  return matches(pattern, { id, skill: undefined }) === true;
}

function skillsAmong(rows: { name: string; skill: string }[], name: string, pattern: string): string[] {
  const found = rows.filter((row) => row.name === name && row.skill && fits(pattern, row.skill));
  return [...new Set(found.map(({ skill }) => skill))];
}

function refuseUnsealable(name: string, value: string): void {
  const why = whyUnsealable(value);
  if (why)
    throw new SkillError(
      'INVALID_INPUT',
      `${name} cannot be sealed: its value ${why}. Nothing was changed. Give --unsealed in place of --host.`,
    );
}
