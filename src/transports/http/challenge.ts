import type { IncomingMessage } from 'node:http';
import type { Settings } from '../../config/settings.js';

export const METADATA_PATH = '/.well-known/oauth-protected-resource';

/** The `WWW-Authenticate` of a 401, which leads an MCP client to the identity provider (RFC 9728). */
export function challenge(request: IncomingMessage, settings: Settings): string {
  const parts = ['realm="skillyard"'];
  if (request.headers.authorization !== undefined) parts.push('error="invalid_token"');
  const { oidc } = settings.access;
  if (oidc) {
    const resource = /^\/mcp\/?(\?|$)/.test(request.url ?? '') ? '/mcp' : '';
    parts.push(`resource_metadata="${publicOrigin(request, settings)}${METADATA_PATH}${resource}"`);
    if (oidc.scopes.length > 0) parts.push(`scope="${oidc.scopes.join(' ')}"`);
  }
  return `Bearer ${parts.join(', ')}`;
}

/** Where the client reached us. The Host has passed the site's check, and only its sender gets the answer. */
export function publicOrigin({ headers }: IncomingMessage, { access }: Settings): string {
  const scheme = String(headers['x-forwarded-proto']).startsWith('https') ? 'https' : 'http';
  return access.public_url ?? `${scheme}://${headers.host?.replace(/[^\w.:[\]-]/g, '')}`;
}
