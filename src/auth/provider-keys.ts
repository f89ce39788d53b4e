import { createRemoteJWKSet, customFetch, errors, type JWTVerifyGetKey } from 'jose';
import { isProtectedUrl } from '../config/protected-url.js';
import type { OidcSettings } from '../config/settings/sections/access.js';
import { messageOf, SkillError } from '../core/errors.js';
import { isObject } from '../core/json.js';
import type { Log } from '../core/log.js';
import { httpClient } from '../egress/client.js';

export const KEYS_MAX_AGE_MS = 600_000;
/** The least time between requests to the provider, however many unknown keys arrive and even if it is down. */
const ASK_EVERY_MS = 1000;
const TIMEOUT_MS = 5000;

/** Finds a provider's signing keys, and fetches them again when a token names a new one. */
export function providerKeys({ issuer, jwks_url }: OidcSettings, log: Log): JWTVerifyGetKey {
  let url = jwks_url;
  let failure: { at: number; error: unknown } | undefined;

  const fetchKeys = async (): Promise<Response> => {
    if (failure && Math.abs(Date.now() - failure.at) < ASK_EVERY_MS) throw failure.error;
    try {
      url ??= await discover(issuer);
      const keys = await getJson(url);
      if (!Array.isArray(keys.keys)) throw new Error(`${url} does not hold a JSON Web Key Set`);
      failure = undefined;
      return Response.json(keys);
    } catch (error) {
      const reason = messageOf((error as Error).cause ?? error);
      if (!failure) log({ level: 'error', message: `Cannot get the keys of ${issuer}: ${reason}. Check access.oidc.` });
      failure = { at: Date.now(), error };
      url = jwks_url;
      throw error;
    }
  };
  const keySet = createRemoteJWKSet(new URL(issuer), {
    cooldownDuration: ASK_EVERY_MS,
    cacheMaxAge: KEYS_MAX_AGE_MS,
    [customFetch]: fetchKeys,
  });

  return (header, token) =>
    keySet(header, token).catch((cause: unknown) => {
      if (cause instanceof errors.JOSEError) throw cause;
      // Not UNAUTHENTICATED, on which a client would throw away a good token.
      const message = "The token cannot be checked, because the identity provider's keys are out of reach. Try again.";
      throw new SkillError('STORE_UNAVAILABLE', message, { cause, details: { retry_after_ms: ASK_EVERY_MS } });
    });
}

async function discover(issuer: string): Promise<string> {
  const found = await getJson(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
  if (found.issuer !== issuer) throw new Error(`it gives its issuer as ${JSON.stringify(found.issuer)}`);
  if (typeof found.jwks_uri === 'string' && isProtectedUrl(found.jwks_uri)) return found.jwks_uri;
  throw new Error('its discovery document has no https jwks_uri');
}

async function getJson(url: string): Promise<Record<string, unknown>> {
  const response = await httpClient.request(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const body: unknown = await response.json().catch(() => undefined);
  if (response.status === 200 && isObject(body)) return body;
  throw new Error(`${url} answered ${response.status}, where 200 and a JSON object were expected`);
}
