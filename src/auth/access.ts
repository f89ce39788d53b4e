import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { OidcSettings } from '../config/settings/sections/access.js';
import type { Call } from '../core/call.js';
import type { Caller, Door } from '../core/caller.js';
import { SkillError } from '../core/errors.js';
import type { Log } from '../core/log.js';
import type { Skill } from '../core/skill.js';
import { Assignments } from './assignments.js';
import type { Audit } from './audit.js';
import type { CallTokens } from './call-tokens.js';
import { type Identity, TokenRefused, unknownToken } from './identity.js';
import type { OidcVerifier } from './oidc.js';
import type { ProjectKey } from './project-key.js';
import { TOKEN_PREFIX, TOKENS_TOPIC, type TokenDeps, Tokens } from './tokens.js';

const MAX_REMEMBERED = 10_000;
const FORGET_EVERY_MS = 10_000;
/** As soon as a revocation is heard of. */
const LOSS_CHECK_MS = 250;
const ADMIN: Identity = { id: 'admin', roles: ['admin'], goodUntil: Infinity };

interface AccessDeps extends TokenDeps {
  key: ProjectKey;
  log: Log;
}

/** Turns bearer tokens into callers, and signs the tokens that skills hand on. */
export class Access {
  readonly tokens: Tokens;
  readonly assignments: Assignments;
  readonly audit: Audit;
  readonly #deps: AccessDeps;
  readonly #anonymous: boolean;
  readonly #adminDigest: string | undefined;
  /** By digest. The map is replaced and not cleared, so a check in progress cannot add a revoked token to the new one. */
  #remembered = new Map<string, Identity>();
  readonly #databaseLoss: (() => string | undefined) | undefined;
  #loss: string | undefined;
  #nextLossCheck = 0;
  #nextForgetting = 0;
  #following: Promise<void> | undefined;
  #oidc: OidcSettings | undefined;
  #verifier: Promise<OidcVerifier> | undefined;
  #callTokens: Promise<CallTokens> | undefined;

  constructor(
    deps: AccessDeps,
    options: { anonymous: boolean; databaseLoss?: (() => string | undefined) | undefined },
  ) {
    this.#databaseLoss = options.databaseLoss;
    this.#deps = deps;
    this.#anonymous = options.anonymous;
    this.tokens = new Tokens(deps);
    this.assignments = new Assignments(deps);
    this.audit = deps.audit;
    const adminToken = process.env.SKILLYARD_ADMIN_TOKEN?.trim();
    this.#adminDigest = adminToken ? hash('sha256', adminToken) : undefined;
  }

  /** Synchronous for a token that was seen before. `address` is for the audit log. */
  authenticate(token: string | undefined, door: Door, address?: string): Caller | Promise<Caller> {
    const { oidc, anonymous_role: role } = this.#deps.settings().access;
    if (token === undefined) {
      if (this.#anonymous) {
        return { id: 'anonymous', roles: role ? [role] : [], door, anonymous: true, unrestricted: !role };
      }
      throw new SkillError('UNAUTHENTICATED', 'Send a token, as the header "Authorization: Bearer TOKEN".');
    }
    if (oidc !== this.#oidc) this.#adopt(oidc);
    const digest = hash('sha256', token);
    if (digest !== this.#adminDigest && token.startsWith(TOKEN_PREFIX)) this.#requireDatabase();
    const known = digest === this.#adminDigest ? ADMIN : this.#remembered.get(digest);
    const now = Date.now();
    if (known && known.goodUntil > now) return this.#admit(known, door, now);
    return this.#identify(token, digest).then(
      (identity) => this.#admit(identity, door, now),
      (error: unknown) => {
        if (error instanceof TokenRefused) {
          const actor = { id: error.user ?? 'anonymous', door };
          const detail = address === undefined ? undefined : { address };
          this.audit.note({ actor, action: 'authentication.failed', subject: error.reason, detail });
        }
        throw error;
      },
    );
  }

  /** Gives the first admin token if this call made it. */
  async ensureAdminToken(): Promise<string | undefined> {
    return this.#adminDigest ? undefined : this.tokens.createFirstAdmin();
  }

  async signToken(call: Call, from: Skill, audience: string): Promise<string> {
    return (await this.#signer()).sign(call, from, audience, this.#deps.settings().access.public_url);
  }

  /** The JSON Web Key Set that verifies what `signToken` gives. */
  async publicKeys(): Promise<{ keys: object[] }> {
    return { keys: [(await this.#signer()).publicKey] };
  }

  #admit(identity: Identity, door: Door, now: number): Caller {
    if (identity.tokenId) this.tokens.noteUse(identity.tokenId, now);
    return callerOf(identity, door);
  }

  /** Nobody can revoke a token in a database that is lost. */
  #requireDatabase(): void {
    const now = performance.now();
    if (now >= this.#nextLossCheck) {
      this.#loss = this.#databaseLoss?.();
      this.#nextLossCheck = now + LOSS_CHECK_MS;
    }
    if (this.#loss) throw new SkillError('STORE_UNAVAILABLE', this.#loss);
  }

  async #identify(token: string, digest: string): Promise<Identity> {
    const isOurs = token.startsWith(TOKEN_PREFIX);
    if (isOurs) await this.#followRevocations();
    const remembered = this.#remembered;
    const identity = await (isOurs ? this.tokens.identify(digest) : this.#verify(token));
    this.#forgetExpired();
    if (remembered.size >= MAX_REMEMBERED) remembered.delete(remembered.keys().next().value as string);
    remembered.set(digest, identity);
    return identity;
  }

  #forgetExpired(): void {
    if (performance.now() < this.#nextForgetting) return;
    this.#nextForgetting = performance.now() + FORGET_EVERY_MS;
    const now = Date.now();
    for (const [digest, { goodUntil }] of this.#remembered) if (goodUntil <= now) this.#remembered.delete(digest);
  }

  async #verify(token: string): Promise<Identity> {
    const oidc = this.#oidc;
    if (!oidc) throw unknownToken();
    this.#verifier ??= import('./oidc.js').then(({ OidcVerifier }) => new OidcVerifier(oidc, this.#deps.log));
    return (await this.#verifier).identify(token);
  }

  #followRevocations(): Promise<void> {
    return (this.#following ??= this.#deps.revisions
      .follow(TOKENS_TOPIC, async () => this.#forget())
      .catch((error: unknown) => {
        this.#following = undefined;
        throw error;
      }));
  }

  #adopt(oidc: OidcSettings | undefined): void {
    if (!isDeepStrictEqual(oidc, this.#oidc)) {
      this.#verifier = undefined;
      this.#forget();
    }
    this.#oidc = oidc;
  }

  #forget(): void {
    this.#remembered = new Map();
  }

  async #signer(): Promise<CallTokens> {
    const seed = this.#deps.key.derive('call tokens');
    return (this.#callTokens ??= import('./call-tokens.js').then(({ CallTokens }) => new CallTokens(seed)));
  }
}

function callerOf({ id, roles, tenant, tokenId = null }: Identity, door: Door): Caller {
  return tenant === undefined ? { id, roles, door, tokenId } : { id, roles, door, tenant, tokenId };
}
