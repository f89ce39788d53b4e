import type { AuditQuery } from '../../../auth/audit-rows.js';
import { SkillError } from '../../../core/errors.js';
import { METADATA_PATH, publicOrigin } from '../challenge.js';
import { PAGING, pageById } from '../paging.js';
import { ok } from '../reply.js';
import type { Route } from '../route.js';
import { integer, listOf, object, pageOf, text } from '../../../schema/builders.js';

const TOKEN_FIELDS = {
  id: text,
  user: text,
  roles: listOf(text),
  status: { enum: ['active', 'expired', 'revoked'] },
  created_at: text,
};
const OPTIONAL_TOKEN_FIELDS = { expires_at: text, tenant: text, label: text };
const TOKEN = object(TOKEN_FIELDS, OPTIONAL_TOKEN_FIELDS);
const REVOKED_TOKEN = object(
  { ...TOKEN_FIELDS, cancelled_calls: listOf(text), continuing_calls: listOf(text) },
  OPTIONAL_TOKEN_FIELDS,
);
const AUDIT_ENTRY = object(
  { id: text, at: text, actor: text, door: text, action: text, subject: text, times: integer },
  { tenant: text, detail: { type: 'object' } },
);

/** No route makes a token: a model that held an admin's could make a second identity to approve its own calls. */
export const ACCESS_ROUTES: Route[] = [
  {
    method: 'GET',
    path: '/v1/caller',
    operation: 'showCaller',
    summary: 'Tell whom the token stands for',
    answers: { 200: object({ id: text, roles: listOf(text) }, { tenant: text }) },
    handle: ({ caller: { id, roles, tenant } }) => ok({ id, roles, tenant }),
  },
  {
    method: 'GET',
    path: '/v1/tokens',
    operation: 'listTokens',
    summary: 'List the API tokens (admin)',
    query: PAGING,
    answers: { 200: pageOf(TOKEN) },
    handle: async ({ runtime, caller, query }) => ok(pageById(await runtime.access.tokens.list(caller), query)),
  },
  {
    method: 'POST',
    path: '/v1/tokens/{id}/revoke',
    operation: 'revokeToken',
    summary: 'Revoke an API token (admin)',
    body: {
      cancel_calls: {
        type: 'boolean',
        description: 'Cancel its accepted async calls too. Those that wait for approval are always cancelled.',
      },
    },
    answers: { 200: REVOKED_TOKEN },
    handle: async ({ runtime, caller, subject, body }) =>
      ok(await runtime.access.tokens.revoke(caller, subject, { cancelCalls: body.cancel_calls === true })),
  },
  {
    method: 'GET',
    path: '/v1/audit',
    operation: 'listAudit',
    summary: 'Read the audit log, newest first (admin)',
    query: {
      actor: { type: 'string', description: 'Only what this caller did.' },
      tenant: { type: 'string', description: 'With actor: only in this tenant.' },
      action: { type: 'string', description: 'One action, such as token.revoked, or a family, such as token.' },
      subject: { type: 'string', description: 'Only entries about this skill, call or token.' },
      ...PAGING,
    },
    answers: { 200: pageOf(AUDIT_ENTRY) },
    handle: async ({ runtime, caller, query }) => ok(await runtime.access.audit.list(caller, query as AuditQuery)),
  },
  {
    method: 'GET',
    path: '/.well-known/jwks.json',
    operation: 'listPublicKeys',
    summary: 'Get the keys that verify the tokens of context.token',
    public: true,
    answers: { 200: object({ keys: listOf({ type: 'object' }) }) },
    handle: async ({ runtime }) => ok(await runtime.access.publicKeys()),
  },
  metadataRoute('', 'describeApiProtection'),
  metadataRoute('/mcp', 'describeMcpProtection'),
];

function metadataRoute(resource: string, operation: string): Route {
  return {
    method: 'GET',
    path: METADATA_PATH + resource,
    operation,
    summary: `Name the identity provider for ${resource || 'the API'} (RFC 9728)`,
    public: true,
    ignoresUnknownQuery: true,
    answers: { 200: object({ resource: text, authorization_servers: listOf(text) }) },
    handle({ runtime: { settings }, request }) {
      const { oidc } = settings.access;
      if (!oidc)
        throw new SkillError('NOT_FOUND', 'This server has no identity provider. Ask its operator for a token.');
      return ok({
        resource: publicOrigin(request, settings) + resource,
        resource_name: 'Skillyard',
        authorization_servers: [oidc.issuer],
        bearer_methods_supported: ['header'],
        ...(oidc.scopes.length > 0 && { scopes_supported: oidc.scopes }),
      });
    },
  };
}
