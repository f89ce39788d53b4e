import { hash, randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Call, GrantedSecrets } from '../core/call.js';
import { ownerOf } from '../core/caller.js';
import { HOUR_MS } from '../core/durations.js';
import { SkillError } from '../core/errors.js';
import { MANIFEST } from '../core/layout.js';
import { cached } from '../core/maps.js';
import type { Problem } from '../core/problem.js';
import type { Skill } from '../core/skill.js';
import type { Fault } from '../core/verdict.js';
import { type Found, type Lack, Lookup, type OpenSecretsDeps } from './lookup.js';
import { Mask } from './mask/mask.js';
import type { SealedSecrets, Sealer } from './sealing/sealed-secrets.js';
import { type Reason, Unavailable } from './unavailable.js';
import { countUse } from './uses.js';
import { ruleOf } from './value.js';

/** Counted in states of the masks' finders, which take about 40 bytes each. */
const CACHED_MASK_SIZE = 500_000;
/** The operator's own rules refused these. */
const WITHHELD: ReadonlySet<Reason> = new Set(['not_granted', 'grant_lapsed', 'invalid_value', 'use_limit']);
const USERS_TO_MEND: ReadonlySet<Reason> = new Set(['invalid_value', 'disconnected']);

/** Who uses a skill's secrets. A use with earlier `attempts` does not count toward `uses_per_hour`. */
export type SecretUse = Pick<Call, 'caller' | 'sessionId' | 'attempts'>;

export interface Provision {
  granted: GrantedSecrets;
  mask: Mask;
}

/** Hands skills their secrets. */
export class SecretProvider {
  readonly #deps: OpenSecretsDeps;
  readonly #lookup: Lookup;
  /** Salts the digest, so that an identity cannot be used to check a guess at a secret's value. */
  readonly #salt: string;
  readonly #provisions = new LRUCache<string, Provision>({
    maxSize: CACHED_MASK_SIZE,
    // The values of users who have left need not stay in memory. Their age goes by the clock that they expire by.
    ttl: HOUR_MS,
    ttlResolution: 0,
    updateAgeOnGet: true,
    perf: Date,
    // A seal's finder is about as large as the mask's.
    sizeCalculation: ({ mask, granted }) => Math.min(mask.size * (granted.seal ? 2 : 1), CACHED_MASK_SIZE),
  });
  /** Calls that shared a lookup have the same list. */
  readonly #identities = new WeakMap<readonly Found[], string>();
  #sealer: Promise<Sealer> | undefined;

  constructor(deps: OpenSecretsDeps) {
    this.#deps = deps;
    // An identity scopes `context.cache`, so the nodes of a cluster must agree on it.
    this.#salt = deps.clustered ? deps.key.derive('secrets identity').toString('hex') : randomUUID();
    this.#lookup = new Lookup(deps);
  }

  async forAttempt(skill: Skill, call: SecretUse): Promise<Provision> {
    const { caller, sessionId } = call;
    const { found, lacks } = await this.#lookup.find(skill, caller.anonymous ? '' : ownerOf(caller), sessionId);
    if (lacks.length > 0)
      throw this.#refuse(skill, call, lacks, (await this.#forOperator(lacks)).length > 0 ? 'setup' : 'caller');
    // A retry belongs to the use that its first attempt counted.
    if (call.attempts === 0) await this.#count(skill, call, found);
    return this.#provide(skill, found);
  }

  async withoutCaller(skill: Skill, owner?: string): Promise<GrantedSecrets> {
    return (await this.#provide(skill, (await this.#lookup.find(skill, owner)).found)).granted;
  }

  /** Warnings only, since a project is often checked where its secrets are not. */
  async problemsOf(skill: Skill): Promise<Problem[]> {
    const { lacks } = await this.#lookup.find(skill);
    return (await this.#forOperator(lacks)).map(({ name, why }) => ({
      severity: 'warning',
      file: `${skill.folder}/${MANIFEST}`,
      message: `Calls will fail without the secret ${name}.`,
      fix: why.message,
    }));
  }

  async withoutValue(skill: Skill): Promise<string[]> {
    return (await this.#forOperator(await this.#lookup.withoutValue(skill))).map(({ name }) => name);
  }

  /** Leaves out what a user must mend: a value of their own, or the lack of one where users bring theirs. */
  async #forOperator(lacks: readonly Lack[]): Promise<Lack[]> {
    const { db, settings } = this.#deps;
    const leftToUsers = async (name: string): Promise<boolean> =>
      ruleOf(settings(), name).oauth !== undefined ||
      (await db.read("SELECT name FROM secrets WHERE name = ? AND owner <> '' LIMIT 1", [name])).length > 0;
    const left: Lack[] = [];
    for (const lack of lacks) {
      const { reason } = lack.why;
      if (reason === 'no_value' ? await leftToUsers(lack.name) : lack.own && USERS_TO_MEND.has(reason)) continue;
      left.push(lack);
    }
    return left;
  }

  async #count(skill: Skill, call: SecretUse, found: readonly Found[]): Promise<void> {
    const allowances = found.flatMap(({ owner, skill: level, name }) => {
      const limit = ruleOf(this.#deps.settings(), name).uses_per_hour;
      return limit === undefined ? [] : [{ owner, skill: level, name, limit }];
    });
    const spent = allowances.length > 0 && (await countUse(this.#deps.db, allowances));
    if (!spent) return;
    const { name, limit, retryAfterMs } = spent;
    const wait = `Try again in ${Math.ceil(retryAfterMs / 60_000)} min`;
    const message = `Its limit of ${limit} uses an hour is spent. ${wait}, or have secrets.names.${name}.uses_per_hour raised.`;
    throw this.#refuse(skill, call, [{ name, why: new Unavailable('use_limit', message) }], 'overload', retryAfterMs);
  }

  #refuse(skill: Skill, call: SecretUse, lacks: readonly Lack[], fault: Fault, retryAfterMs?: number): SkillError {
    const secrets = lacks.map(({ name, why: { reason } }) => {
      const connect = ['no_value', 'disconnected'].includes(reason) && ruleOf(this.#deps.settings(), name).oauth;
      return { name, reason, ...(connect && { connect: true }) };
    });
    for (const { name, reason } of secrets.filter((secret) => WITHHELD.has(secret.reason))) {
      const detail = { skill: skill.id, reason };
      this.#deps.audit.note({ actor: call.caller, action: 'secret.withheld', subject: name, detail });
    }
    const lines = lacks.map(({ name, why }) => `"${skill.id}" needs the secret ${name}. ${why.message}`);
    return new SkillError('SECRET_MISSING', lines.join('\n'), {
      retryable: secrets.every(({ reason }) => reason === 'source_failed' || reason === 'use_limit'),
      details: {
        secrets,
        ...(fault !== 'setup' && { fault }),
        ...(retryAfterMs !== undefined && { retry_after_ms: retryAfterMs }),
      },
    });
  }

  async #openSealer({ traits }: Skill): Promise<Sealer> {
    const sealer = await (this.#sealer ??= import('./sealing/sealed-secrets.js').then(
      ({ Sealer }) => new Sealer(this.#deps.key.derive('secret placeholders')),
    ));
    if (traits.sandboxed || traits.runsCommands) await sealer.prepareForSandboxes();
    return sealer;
  }

  async #provide(skill: Skill, found: readonly Found[]): Promise<Provision> {
    const sealer = found.some(({ sealed }) => sealed) ? await this.#openSealer(skill) : undefined;
    const identity = cached(this.#identities, found, () => hash('sha256', JSON.stringify([this.#salt, found])));
    const known = this.#provisions.get(identity);
    if (known) return known;
    const mask = new Mask(found.map(({ value }) => value));
    const seal = sealer?.seal(found);
    const granted: GrantedSecrets = {
      identity,
      values: byName(found, seal),
      shared: byName(
        found.filter(({ owner }) => owner === ''),
        seal,
      ),
      seal,
      mask: (text) => mask.text(text),
      maskJson: (value) => mask.json(value),
      maskError: (error) => mask.error(error),
    };
    this.#provisions.purgeStale();
    this.#provisions.set(identity, { granted, mask });
    return { granted, mask };
  }
}

function byName(found: readonly Found[], seal: SealedSecrets | undefined): Record<string, string> {
  return Object.fromEntries(
    found.map(({ name, value, sealed }) => [name, sealed ? (seal?.placeholders[name] as string) : value]),
  );
}
