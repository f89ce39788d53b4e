import type { ProjectSecrets } from '../../../secrets/project-secrets.js';
import type { UserSecrets } from '../../../secrets/user-secrets.js';
import { ok } from '../reply.js';
import type { CallerRoute, Exchange, Field, Route } from '../route.js';
import { listOf, object, text } from '../../../schema/builders.js';

type Description = Omit<CallerRoute, 'handle' | 'answers'> & { answers?: CallerRoute['answers'] };
type Act<Desk> = (desk: Desk, exchange: Exchange) => Promise<object | void>;

/** It has no type here, because a message about a wrong type would quote it. */
const VALUE: Field = { required: true, description: 'It is the secret: a string of at least 8 characters.' };
const SKILL: Field = { type: 'string', description: 'It is the id of a skill, or id@version.' };
const SESSION: Field = { type: 'string', description: 'Narrows the value to the calls of one session.' };
const LIST = { 200: object({ items: listOf(object({ name: text })) }) };

export const SECRET_ROUTES: Route[] = [
  ofProject(
    { method: 'GET', path: '/v1/secrets', operation: 'listSecrets', summary: 'List secrets and grants', answers: LIST },
    async (secrets, { caller }) => ({ items: await secrets.list(caller) }),
  ),
  ofProject(
    {
      method: 'POST',
      path: '/v1/secrets/{name}',
      operation: 'setSecret',
      summary: "Store the project's value, or store and grant one skill's",
      body: { value: VALUE, skill: SKILL },
    },
    async (secrets, { caller, subject, body }) => ({
      ok: true,
      grant: await secrets.set(caller, subject, body.value, body.skill as string | undefined),
    }),
  ),
  ofProject(
    {
      method: 'DELETE',
      path: '/v1/secrets/{name}',
      operation: 'deleteSecret',
      summary: 'Delete the value of the project, a skill or a user',
      query: {
        skill: SKILL,
        user: { type: 'string', description: "Deletes this user's values." },
        tenant: { type: 'string', description: "That user's tenant." },
      },
    },
    (secrets, { caller, subject, query }) =>
      secrets.delete(caller, subject, {
        skill: stated(query, 'skill'),
        user: stated(query, 'user'),
        tenant: stated(query, 'tenant'),
      }),
  ),
  ofProject(
    {
      method: 'POST',
      path: '/v1/secrets/{name}/grant',
      operation: 'grantSecret',
      summary: 'Let a skill have a secret',
      body: { skill: { ...SKILL, required: true } },
    },
    async (secrets, { caller, subject, body }) => ({
      ok: true,
      grant: await secrets.grant(caller, subject, body.skill as string),
    }),
  ),
  ofProject(
    {
      method: 'POST',
      path: '/v1/secrets/{name}/revoke',
      operation: 'revokeSecret',
      summary: 'Take a secret from a skill',
      body: { skill: { ...SKILL, required: true } },
    },
    (secrets, { caller, subject, body }) => secrets.revoke(caller, subject, body.skill as string),
  ),
  ofUser(
    { method: 'GET', path: '/v1/me/secrets', operation: 'listOwnSecrets', summary: 'List your secrets', answers: LIST },
    async (secrets, { caller }) => ({ items: await secrets.list(caller) }),
  ),
  ofUser(
    {
      method: 'POST',
      path: '/v1/me/secrets/{name}',
      operation: 'setOwnSecret',
      summary: 'Store a value of your own',
      body: { value: VALUE, session_id: SESSION },
    },
    (secrets, { caller, subject, body }) =>
      secrets.set(caller, subject, body.value, body.session_id as string | undefined),
  ),
  ofUser(
    {
      method: 'DELETE',
      path: '/v1/me/secrets/{name}',
      operation: 'deleteOwnSecret',
      summary: 'Delete a value or connection of your own',
      query: { session_id: SESSION },
    },
    (secrets, { caller, subject, query }) => secrets.delete(caller, subject, stated(query, 'session_id')),
  ),
  ofUser(
    {
      method: 'POST',
      path: '/v1/me/secrets/{name}/connect',
      operation: 'connectAccount',
      summary: "Get the link that connects your account at a secret's OAuth provider",
      body: { session_id: SESSION },
      answers: { 200: object({ url: text, expires_at: text }) },
    },
    (secrets, { caller, subject, body }) => secrets.connect(caller, subject, body.session_id as string | undefined),
  ),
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
    },
    answers: { 200: object({ name: text, code: text, message: text }) },
    async handle({ runtime, query }) {
      const { name, code } = await (await runtime.secrets.ofUsers()).callback(query);
      const message = `To finish, send this code with your own token to POST /v1/me/secrets/${name}/confirm. Give it to nobody: whoever made the link could use it to act with your account.`;
      return ok({ name, code, message });
    },
  },
  ofUser(
    {
      method: 'POST',
      path: '/v1/me/secrets/{name}/confirm',
      operation: 'confirmAccount',
      summary: 'Finish connecting your account',
      body: { code: { type: 'string', required: true, description: 'It is the code that your browser showed.' } },
    },
    (secrets, { caller, subject, body }) => secrets.confirm(caller, subject, body.code as string),
  ),
];

function ofProject(description: Description, act: Act<ProjectSecrets>): CallerRoute {
  return route(description, async (exchange) => act(await exchange.runtime.secrets.ofProject(), exchange));
}

function ofUser(description: Description, act: Act<UserSecrets>): CallerRoute {
  return route(description, async (exchange) => act(await exchange.runtime.secrets.ofUsers(), exchange));
}

function route(description: Description, act: (exchange: Exchange) => Promise<object | void>): CallerRoute {
  return {
    answers: { 200: 'Done' },
    ...description,
    handle: async (exchange) => ok((await act(exchange)) ?? { ok: true }),
  };
}

/** An empty value must not count as absent here, or a script's unset variable would delete a wider level's value. */
function stated(query: Exchange['query'], key: string): string | undefined {
  return key in query ? ((query[key] as string | undefined) ?? '') : undefined;
}
