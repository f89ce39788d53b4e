import { hash } from 'node:crypto';
import type { OAuthProvider } from '../../config/settings/sections/secrets.js';
import { isObject } from '../../core/json.js';
import { requestJson } from '../request.js';
import type { Store } from '../store.js';

const RENEW_EARLY_MS = 60_000;
/** For a token of unstated lifetime. Salesforce's last as long as its sessions, which may be set to 15 minutes. */
const RENEW_UNSTATED_MS = 600_000;
/** The standard's code, GitHub's, and two of Slack's. */
const REFUSALS: unknown[] = ['invalid_grant', 'bad_refresh_token', 'invalid_refresh_token', 'token_revoked'];

export interface Tokens {
  access: string;
  refresh?: string | undefined;
  renewAt?: number;
  /** Absent when the provider states no lifetime. */
  expiresAt?: number;
}

/** The provider will never honour this code or refresh token, so asking again is of no use. */
export class GrantRefused extends Error {}

export function authorizeUrl(provider: OAuthProvider, state: string, verifier: string): string {
  const url = new URL(provider.authorize_url);
  // Slack gives what `scope` names to the app's bot, and not to the user.
  const isSlack = /(^|\.)slack\.com$/.test(url.hostname) && url.pathname === '/oauth/v2/authorize';
  const scopeKey = isSlack && !url.searchParams.has('user_scope') ? 'user_scope' : 'scope';
  const query = {
    response_type: 'code',
    client_id: provider.client_id,
    redirect_uri: provider.redirect_url,
    ...(provider.scopes.length > 0 && { [scopeKey]: provider.scopes.join(isSlack ? ',' : ' ') }),
    ...(provider.resource && { resource: provider.resource }),
    state,
    code_challenge: hash('sha256', verifier, 'base64url'),
    code_challenge_method: 'S256',
  };
  for (const [key, value] of Object.entries(query)) url.searchParams.set(key, value);
  return url.href;
}

/** Reads the client's secret from the store, where the settings only name it. */
export async function withClientSecret(provider: OAuthProvider, store: Store): Promise<OAuthProvider> {
  const name = provider.client_secret_name;
  if (name === undefined) return provider;
  const [row] = await store.candidates({ owner: '', session: '', skill: '' }, [name]);
  if (!row) throw new Error(`The client's secret is not stored. An operator can run "skillyard secret set ${name}".`);
  return { ...provider, client_secret: store.open(row) };
}

/** Whether a redirect came from another provider than the one that the user was sent to. */
export function isFromAnother({ issuer }: OAuthProvider, named: string | undefined): boolean {
  return issuer !== undefined && named !== undefined && named !== issuer;
}

export async function requestTokens(provider: OAuthProvider, given: Record<string, string>): Promise<Tokens> {
  const { client_id, client_secret, client_auth, resource } = provider;
  const grant: Record<string, string> = { ...given, ...(resource && { resource }) };
  const basic =
    client_secret && client_auth === 'basic' && btoa([client_id, client_secret].map(encodeURIComponent).join(':'));
  const askedAt = Date.now();
  const { status, body } = await requestJson(provider.token_url, {
    method: 'POST',
    headers: { accept: 'application/json', ...(basic && { authorization: `Basic ${basic}` }) },
    body: new URLSearchParams(basic ? grant : { ...grant, client_id, ...(client_secret && { client_secret }) }),
  });
  // Slack puts the user's token in `authed_user`, beside its bot's.
  const issued = isObject(body.authed_user) && body.authed_user.access_token ? body.authed_user : body;
  const { access_token: access, refresh_token: refresh, expires_in, token_type } = issued;
  if (status !== 200 || typeof access !== 'string') {
    const message = `The provider answered ${status} (${errorCode(body.error)}).`;
    throw REFUSALS.includes(body.error) ? new GrantRefused(message) : new Error(message);
  }
  if (token_type === 'bot') {
    throw new GrantRefused("The provider gave a bot's token and none of the user's. Ask for user scopes (user_scope).");
  }
  const lifeMs = Number(expires_in) * 1000;
  const expiresAt = askedAt + lifeMs;
  return {
    access,
    refresh: typeof refresh === 'string' && refresh ? refresh : grant.refresh_token,
    renewAt: askedAt + RENEW_UNSTATED_MS,
    ...(lifeMs > 0 && { expiresAt, renewAt: expiresAt - Math.min(RENEW_EARLY_MS, lifeMs / 2) }),
  };
}

/** Only a plain code is repeated: the rest is another party's text. */
export function errorCode(error: unknown): string {
  return typeof error === 'string' && /^[a-z_]{1,40}$/.test(error) ? error : 'no known error code';
}
