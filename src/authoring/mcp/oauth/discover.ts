import { isProtectedUrl } from '../../../config/protected-url.js';
import type { OAuthProvider } from '../../../config/settings/sections/secrets.js';
import { invalidInput } from '../../../core/errors.js';
import { httpClient } from '../../../egress/client.js';
import { errorCode } from '../../../secrets/oauth/provider.js';
import { requestJson, TIMEOUT_MS } from '../../../secrets/request.js';

type Fields = Record<string, unknown>;

export interface Discovered extends Pick<OAuthProvider, 'authorize_url' | 'token_url' | 'scopes'> {
  resource: string;
  issuer: string;
  registrationUrl: string | undefined;
  authMethods: string[];
}

/** Finds a remote server's OAuth provider (RFC 9728 and RFC 8414). Undefined if it names none. */
export async function discoverProvider(server: URL): Promise<Discovered | undefined> {
  const challenge = await challengeOf(server);
  const told = (name: string): string | undefined => new RegExp(`\\b${name}="([^"]*)"`).exec(challenge)?.[1];
  const root = `${server.origin}/.well-known/oauth-protected-resource`;
  const named = told('resource_metadata');
  const about = await firstOf(
    named ? [checked(named, server)] : [root + pathOf(server), root],
    'authorization_servers',
  );
  const resource = typeof about?.resource === 'string' ? about.resource : server.origin + pathOf(server);
  // Otherwise a server could have the user sign in for another one, and be sent that token.
  const covered = URL.parse(resource) ?? undefined;
  if (covered?.origin !== server.origin || !`${pathOf(server)}/`.startsWith(`${pathOf(covered)}/`))
    throw invalidInput(`${server.host} asks for a token that is meant for another server.`);

  // Before revision 2025-06-18, a server was its own provider.
  const issuer = new URL(checked(textsIn(about?.authorization_servers)[0] ?? server.origin, server));
  const [known, path] = [`${issuer.origin}/.well-known`, pathOf(issuer)];
  const places = [
    `${known}/oauth-authorization-server${path}`,
    `${known}/openid-configuration${path}`,
    `${issuer.origin}${path}/.well-known/openid-configuration`,
  ];
  const provider = await firstOf(places, 'token_endpoint');
  if (!provider) return undefined;
  if (typeof provider.issuer !== 'string' || provider.issuer.replace(/\/$/, '') !== issuer.origin + path)
    throw invalidInput(`The metadata at ${issuer.host} describes another provider.`);
  const scopes = told('scope')?.split(' ').filter(Boolean) ?? textsIn(about?.scopes_supported);
  // Without it, some providers give no refresh token.
  const offline =
    scopes.length > 0 && textsIn(provider.scopes_supported).includes('offline_access') ? ['offline_access'] : [];
  return {
    resource,
    issuer: provider.issuer,
    authorize_url: checked(provider.authorization_endpoint, server),
    token_url: checked(provider.token_endpoint, server),
    registrationUrl: provider.registration_endpoint ? checked(provider.registration_endpoint, server) : undefined,
    authMethods: textsIn(provider.token_endpoint_auth_methods_supported),
    scopes: [...new Set([...scopes, ...offline])],
  };
}

/** Registers this project as a client (RFC 7591). */
export async function registerClient(
  url: string,
  { authMethods, scopes }: Discovered,
  redirectUrls: string[],
): Promise<{ id: string; secret: string | undefined; method: unknown }> {
  const method =
    ['none', 'client_secret_basic', 'client_secret_post'].find((each) => authMethods.includes(each)) ??
    'client_secret_basic';
  const { status, body } = await requestJson(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json' },
    body: JSON.stringify({
      client_name: 'Skillyard',
      application_type: redirectUrls.every(isLoopback) ? 'native' : 'web',
      redirect_uris: redirectUrls,
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: method,
      ...(scopes.length > 0 && { scope: scopes.join(' ') }),
    }),
  });
  if (status >= 300 || typeof body.client_id !== 'string')
    throw invalidInput(
      `The provider registered no client: it answered ${status} (${errorCode(body.error)}). Register one yourself, and give --client-id.`,
    );
  const secret = typeof body.client_secret === 'string' && body.client_secret ? body.client_secret : undefined;
  return { id: body.client_id, secret, method: body.token_endpoint_auth_method ?? method };
}

export function isLoopback(url: string): boolean {
  return isProtectedUrl(url.replace(/^https:/i, 'http:'));
}

async function challengeOf(server: URL): Promise<string> {
  const reply = await httpClient.request(server, {
    method: 'POST',
    headers: { accept: 'application/json, text/event-stream', 'content-type': 'application/json' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  await reply.body?.cancel();
  return reply.headers.get('www-authenticate') ?? '';
}

/** The first document that has `key`. */
async function firstOf(urls: string[], key: string): Promise<Fields | undefined> {
  for (const url of new Set(urls)) {
    const { status, body } = await requestJson(url, { headers: { accept: 'application/json' } });
    if (status === 200 && key in body) return body;
  }
  return undefined;
}

/** A server elsewhere must not steer requests to this machine. */
function checked(url: unknown, server: URL): string {
  if (typeof url === 'string' && isProtectedUrl(url) && (!isLoopback(url) || isLoopback(server.href))) return url;
  throw invalidInput(`The OAuth metadata of ${server.host} gives an address that is not https, or is on this machine.`);
}

function pathOf({ pathname }: URL): string {
  return pathname.replace(/\/$/, '');
}

function textsIn(list: unknown): string[] {
  return Array.isArray(list) ? list.filter((each) => typeof each === 'string') : [];
}
