import { asSkillError, SkillError } from '../../../core/errors.js';
import { METADATA_PATH, publicOrigin } from '../challenge.js';
import { ok } from '../reply.js';
import type { Reply, Route } from '../route.js';
import { listOf, object, text } from '../../../schema/builders.js';

/** What identity and OAuth providers, and their clients, ask for without a token. */
export const ACCESS_ROUTES: Route[] = [
  {
    method: 'GET',
    path: '/v1/oauth/callback',
    operation: 'receiveOAuthRedirect',
    summary: 'Where an OAuth provider sends the browser back to',
    public: true,
    ignoresUnknownQuery: true,
    query: {
      state: { type: 'string', description: 'Names the connection that is being made.' },
      code: { type: 'string', description: 'The authorization code.' },
      error: { type: 'string', description: 'Why the provider gave no code.' },
      iss: { type: 'string', description: 'The provider that answers.' },
    },
    answers: { 200: object({ name: text, code: text, message: text }), 303: object({ location: text }) },
    async handle({ runtime, request, query }) {
      const receiving = (await runtime.secrets.ofUsers()).callback(query);
      if (request.headers.accept?.includes('text/html')) return toConsole(receiving);
      const { name, code } = await receiving;
      const message = `To finish, send this code with your own token to POST /v1/me/secrets/${name}/confirm. Give it to nobody: whoever made the link could use it to act with your account.`;
      return ok({ name, code, message });
    },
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

/**
 * The console confirms with its user's token. The outcome goes after the `#`, which reaches no server or log, and the
 * address is relative, so that it holds under a proxy's path prefix.
 */
async function toConsole(receiving: Promise<{ name: string; code: string }>): Promise<Reply> {
  const outcome = await receiving.then(
    ({ name, code }) => ({ account: name, code }),
    (error: unknown) => {
      const { cause, name = '' } = asSkillError(error).details as { cause?: string; name?: string };
      if (cause === undefined) throw error;
      return { account: name, failure: cause };
    },
  );
  const location = `../../#/secrets?${new URLSearchParams(outcome).toString()}`;
  return { status: 303, body: { location }, headers: { location } };
}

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
