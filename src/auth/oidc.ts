import { errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from 'jose';
import type { OidcSettings } from '../config/settings/sections/access.js';
import { isChatUserId } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import { isObject } from '../core/json.js';
import type { Log } from '../core/log.js';
import { CALL_KEY_PREFIX } from './call-tokens.js';
import { type Identity, isPlainName, isReservedId, TokenRefused, unknownToken } from './identity.js';
import { KEYS_MAX_AGE_MS, providerKeys } from './provider-keys.js';

/** For a provider whose clock is ahead of ours. Expiry gets no such grace. */
const EARLY_BY_S = 60;

/** Checks the JWTs of one OpenID Connect provider. Importing this file loads jose. */
export class OidcVerifier {
  readonly #settings: OidcSettings;
  readonly #keys: JWTVerifyGetKey;

  constructor(settings: OidcSettings, log: Log) {
    this.#settings = settings;
    const keys = providerKeys(settings, log);
    this.#keys = (header, token) => {
      // Even if the settings trust our own keys: a skill could otherwise act as its caller.
      if (!String(header.kid).startsWith(CALL_KEY_PREFIX)) return keys(header, token);
      throw new TokenRefused(
        'call_token',
        'A token from context.token is for other services, and names no caller here.',
      );
    };
  }

  /** Throws `TokenRefused`, or `STORE_UNAVAILABLE` while the provider's keys cannot be had. */
  async identify(token: string): Promise<Identity> {
    const { user_claim, tenant_claim } = this.#settings;
    const claims = await this.#verify(token);
    const expiresAt = (claims.exp ?? 0) * 1000;
    if (expiresAt <= Date.now()) throw expired();
    const id = claimAt(claims, user_claim);
    if (!isPlainName(id))
      throw new TokenRefused('no_user', `The token has no "${user_claim}" claim that names a user.`);
    if (isReservedId(id) || isChatUserId(id) || id.toLowerCase() === 'admin') {
      throw new TokenRefused('reserved_user', `"${id}" is one of Skillyard's own callers. Sign in as another user.`);
    }
    if (user_claim === 'email' && String(claims.email_verified) === 'false') {
      throw new TokenRefused('no_user', "The token's email address is not verified. Verify it with the provider.");
    }
    const tenant = tenant_claim === undefined ? undefined : claimAt(claims, tenant_claim);
    const tenantName = Number.isSafeInteger(tenant) ? String(tenant as number) : tenant;
    // Ignoring the tenant would merge the users who have this id in different tenants into one caller.
    if ((tenantName ?? '') !== '' && !isPlainName(tenantName)) {
      throw new TokenRefused('no_tenant', `The token's "${tenant_claim}" claim must be one name or whole number.`, id);
    }
    return {
      id,
      roles: this.#rolesOf(claims),
      tenant: isPlainName(tenantName) ? tenantName : undefined,
      // A long-lived token must not outlast the withdrawal of its key.
      goodUntil: Math.min(expiresAt, Date.now() + KEYS_MAX_AGE_MS),
    };
  }

  async #verify(token: string): Promise<JWTPayload> {
    const { issuer, audience, algorithms } = this.#settings;
    const checks = { issuer, audience, algorithms, requiredClaims: ['exp'], clockTolerance: EARLY_BY_S };
    try {
      return (await jwtVerify(token, this.#keys, checks)).payload;
    } catch (error) {
      throw error instanceof SkillError ? error : refusalFor(error);
    }
  }

  /** Only `role_map` gives roles, so that a provider's own "admin" means nothing here by chance. */
  #rolesOf(claims: JWTPayload): string[] {
    const { roles_claim, role_map, default_role } = this.#settings;
    const claim = claimAt(claims, roles_claim);
    const isScopes = typeof claim === 'string' && ['scope', 'scp'].includes(roles_claim);
    const values: unknown[] = isScopes ? claim.split(' ') : [claim].flat();
    const roles = Object.entries(role_map).flatMap(([value, names]) => (values.includes(value) ? names : []));
    return roles.length === 0 && default_role ? [default_role] : [...new Set(roles)];
  }
}

/** The claim with exactly this name, since some names are URLs. Failing that, the name is read as a dotted path. */
function claimAt(claims: JWTPayload, name: string): unknown {
  if (Object.hasOwn(claims, name)) return claims[name];
  return name.split('.').reduce<unknown>((node, key) => (isObject(node) ? node[key] : undefined), claims);
}

function refusalFor(error: unknown): TokenRefused {
  if (error instanceof errors.JWTExpired) return expired();
  if (error instanceof errors.JWSInvalid || error instanceof errors.JWTInvalid) return unknownToken();
  if (error instanceof errors.JWTClaimValidationFailed) {
    const message = `The token's "${error.claim}" claim is missing or does not fit this server. Get a token that was issued for it.`;
    return new TokenRefused(`wrong_${error.claim}`, message);
  }
  if (error instanceof errors.JOSEAlgNotAllowed) {
    return new TokenRefused('wrong_alg', "The token's algorithm is not among access.oidc.algorithms.");
  }
  return new TokenRefused('wrong_signature', "The token is not signed with a key of this server's identity provider.");
}

function expired(): TokenRefused {
  return new TokenRefused('expired', 'The token has expired. Get a new one from the identity provider.');
}
