import { createECDH, createPrivateKey, hash, type KeyObject, randomUUID } from 'node:crypto';
import { type JWK, SignJWT } from 'jose';
import type { Call } from '../core/call.js';
import { SkillError } from '../core/errors.js';
import type { Skill } from '../core/skill.js';
import { isPlainName } from './identity.js';

/** Marks, in the signed header, a token that a skill was given. */
export const CALL_KEY_PREFIX = 'skillyard-call-';
const LIFETIME_S = 300;

/** Signs what `context.token` gives. ES256, because verifiers in every language have it. */
export class CallTokens {
  readonly publicKey: JWK;
  readonly #privateKey: KeyObject;

  /** Every process that has the same 32 bytes gets the same key pair. */
  constructor(seed: Buffer) {
    const curve = createECDH('prime256v1');
    curve.setPrivateKey(seed);
    const point = curve.getPublicKey();
    const [x, y] = [point.toString('base64url', 1, 33), point.toString('base64url', 33)];
    const jwk = { kty: 'EC', crv: 'P-256', x, y };
    this.publicKey = { ...jwk, use: 'sig', alg: 'ES256', kid: CALL_KEY_PREFIX + hash('sha256', point).slice(0, 16) };
    this.#privateKey = createPrivateKey({ format: 'jwk', key: { ...jwk, d: seed.toString('base64url') } });
  }

  sign({ id, caller }: Call, from: Skill, audience: string, issuer = 'skillyard'): Promise<string> {
    if (!isPlainName(audience)) {
      const message =
        'context.token needs the name or URL of the service that the token is for, in 1 to 255 characters.';
      throw new SkillError('SKILL_EXECUTION_FAILED', message, { retryable: false });
    }
    const now = Math.floor(Date.now() / 1000);
    return new SignJWT({
      iss: issuer,
      sub: caller.id,
      aud: audience,
      iat: now,
      exp: now + LIFETIME_S,
      jti: randomUUID(),
      roles: caller.roles,
      tenant: caller.tenant,
      skill: from.id,
      skill_version: from.version,
      call_id: id,
    })
      .setProtectedHeader({ alg: 'ES256', typ: 'JWT', kid: this.publicKey.kid })
      .sign(this.#privateKey);
  }
}
