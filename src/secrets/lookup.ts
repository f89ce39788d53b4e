import type { Settings } from '../config/settings.js';
import { cached } from '../core/maps.js';
import type { Skill } from '../core/skill.js';
import { SECRETS_REUSE_MS } from '../store/reused-reads.js';
import { type Grant, lapseOf, readGrants } from './grants.js';
import type { Renewal } from './oauth/renewal.js';
import { whyUnsealable } from './sealing/placeholder.js';
import { takesSealedOnly } from './sealing/seals.js';
import type { SecretsDeps } from './secrets.js';
import { Sources } from './sources/sources.js';
import type { Slot, Store, StoredSecret } from './store.js';
import { Unavailable } from './unavailable.js';
import { ruleOf, sourceOf, type ValueRules } from './value.js';

export interface OpenSecretsDeps extends SecretsDeps {
  store: Store;
  rules: ValueRules;
  renewal: Renewal;
}

/** `owner` and `skill` say which level gave it. */
export interface Found extends Omit<Slot, 'session'> {
  value: string;
  /** The only hosts that may get the value. */
  sealed?: string[];
}

export interface Lack {
  name: string;
  why: Unavailable;
  /** It is the user's own value that cannot be had. */
  own?: boolean;
}

export interface Findings {
  readonly found: readonly Found[];
  readonly lacks: readonly Lack[];
}

interface Recent {
  findings: Promise<Findings>;
  until: number;
  settings: Settings;
}

/** Finds a skill's secrets. A change in any process holds from the next call on. */
export class Lookup {
  readonly #deps: OpenSecretsDeps;
  readonly #sources: Sources;
  /** By skill, and then by owner and session. */
  readonly #recent = new WeakMap<Skill, Map<string, Recent>>();

  constructor(deps: OpenSecretsDeps) {
    this.#deps = deps;
    this.#sources = new Sources(deps);
  }

  /** Those who ask the same within moments share a lookup. */
  find(skill: Skill, owner = '', session = ''): Promise<Findings> {
    const recent = cached(this.#recent, skill, () => new Map<string, Recent>());
    const [key, now, settings] = [JSON.stringify([owner, session]), performance.now(), this.#deps.settings()];
    const known = recent.get(key);
    if (known && now < known.until && known.settings === settings) return known.findings;
    const entry = { findings: this.#find(skill, owner, session), until: now + SECRETS_REUSE_MS, settings };
    recent.set(key, entry);
    setTimeout(() => recent.get(key) === entry && recent.delete(key), SECRETS_REUSE_MS).unref();
    return entry.findings;
  }

  async #find(skill: Skill, owner: string, session: string): Promise<Findings> {
    const { db, store } = this.#deps;
    const names = skill.manifest.required_secrets;
    const [grants, rows] = await Promise.all([
      readGrants(db, skill.id),
      store.candidates({ owner, session, skill: skill.id }, names),
    ]);
    const outcomes = await Promise.all(
      names.map(async (name): Promise<Found | Lack> => {
        const row = rows.find((candidate) => candidate.name === name);
        try {
          const { sealed } = this.#checkGrant(name, skill, grants, row);
          if (row?.owner && row.owner !== owner) throw ofUnknownTenant(name);
          return this.#checkValue({ ...(await this.#narrowest(name, skill, row)), ...(sealed && { sealed }) });
        } catch (why) {
          if (why instanceof Unavailable) return { name, why, own: Boolean(row?.owner) };
          throw why;
        }
      }),
    );
    return { found: outcomes.filter((each) => 'value' in each), lacks: outcomes.filter((each) => 'why' in each) };
  }

  /** What the skill would still lack if it were granted all that it declares. */
  async withoutValue(skill: Skill): Promise<Lack[]> {
    const names = skill.manifest.required_secrets;
    const rows = await this.#deps.store.candidates({ owner: '', session: '', skill: skill.id }, names);
    const lacks: Lack[] = [];
    for (const name of names) {
      const row = rows.find((candidate) => candidate.name === name);
      try {
        this.#checkValue(await this.#narrowest(name, skill, row));
      } catch (why) {
        if (!(why instanceof Unavailable)) throw why;
        lacks.push({ name, why });
      }
    }
    return lacks;
  }

  #checkGrant(name: string, skill: Skill, grants: Grant[], row: StoredSecret | undefined): Grant {
    const given = grants.filter((grant) => grant.name === name);
    const grant = given.find(({ folder }) => folder === skill.folder) ?? given[0];
    const lapse = grant && lapseOf(grant, skill);
    const lacksSeal = takesSealedOnly(skill) && !grant?.sealed;
    if (grant && !lapse && !lacksSeal) return grant;
    const rule = ruleOf(this.#deps.settings(), name);
    const hasValue = grant ?? row ?? rule.oauth ?? rule.from ?? sourceOf(rule, skill.id);
    const command = this.#command(hasValue ? 'grant' : 'set', name, skill, lacksSeal);
    throw lapse
      ? new Unavailable(
          'grant_lapsed',
          `Its grant has lapsed: ${lapse}. If that is right, an operator can run ${command}.`,
        )
      : new Unavailable('not_granted', `It is not granted to this skill. An operator can run ${command}.`);
  }

  /** A value that exists but cannot be read is an error. Falling back would act under another account. */
  async #narrowest(name: string, skill: Skill, row: StoredSecret | undefined): Promise<Found> {
    const { store, renewal, settings } = this.#deps;
    if (row?.owner) {
      const value = row.kind === 'oauth' ? await renewal.accessToken(row) : store.open(row);
      return { name, owner: row.owner, skill: '', value };
    }
    const rule = ruleOf(settings(), name);
    for (const level of [skill.id, '']) {
      const source = sourceOf(rule, level);
      if (source) return { name, owner: '', skill: level, value: await this.#sources.read(source) };
      if (row?.skill === level) return { name, owner: '', skill: level, value: store.open(row) };
    }
    const mend = rule.oauth
      ? `Connect your account: POST /v1/me/secrets/${name}/connect`
      : `An operator can run ${this.#command('set', name, skill)}, or a user can set their own: POST /v1/me/secrets/${name}`;
    throw new Unavailable('no_value', `It has no value. ${mend}`);
  }

  #checkValue(found: Found): Found {
    const unsealable = found.sealed && whyUnsealable(found.value);
    if (unsealable) {
      const fix = 'An operator can grant it with --unsealed.';
      throw new Unavailable('invalid_value', `It is sealed, and its value ${unsealable}. ${fix}`);
    }
    const fault = this.#deps.rules.faultOf(found.name, found.value);
    if (!fault) return found;
    throw new Unavailable('invalid_value', `${found.owner ? 'Your' : 'Its'} value ${fault}. Replace it.`);
  }

  #command(verb: string, name: string, { id, version, allowedHosts }: Skill, sealed = false): string {
    const ref = this.#deps.catalog.versionsOf(id).length > 1 ? `${id}@${version}` : id;
    const host = sealed ? ` --host ${allowedHosts.length === 1 ? allowedHosts[0] : 'HOST'}` : '';
    return `"skillyard secret ${verb} ${name} --skill ${ref}${host}"`;
  }
}

/** The value may be another tenant's, but skipping it would run the call under the project's account. */
function ofUnknownTenant(name: string): Unavailable {
  return new Unavailable(
    'no_value',
    `A value was stored under your id before tenants were recorded. Set yours again (POST /v1/me/secrets/${name}), or ask an operator to run "skillyard assign".`,
  );
}
