import { listOf, object, text } from '../schema/builders.js';
import type { Grant } from '../secrets/grants.js';
import { machineGains } from '../secrets/machine-rights.js';
import type { SecretListing } from '../secrets/project-secrets.js';
import type { Remark } from '../secrets/remarks.js';
import { proposeSealing } from '../secrets/sealing/propose.js';
import { operation } from './operation.js';

/** It has no type, because a message about a wrong type would quote it. */
const VALUE = { required: true, description: 'It is the secret: a string of at least 8 characters.' } as const;
const SKILL = { type: 'string', placeholder: 'id', description: 'It is the id of a skill, or id@version.' } as const;
const SEALING = {
  host: {
    type: 'list',
    placeholder: 'host',
    description: 'Seals it: only these hosts get the value, and the code a placeholder.',
  },
  unsealed: { type: 'boolean', description: 'Ends a seal, so that the code gets the value.' },
} as const;
const SESSION = { type: 'string', description: 'Narrows the value to the calls of one session.' } as const;
const LIST = object({ items: listOf(object({ name: text })) });
const USERS_NAMED = 3;
const OWN = { identified: 'keep secrets of your own' };
const BY_NAME = { argumentHelp: 'as in required_secrets', refusesRepeats: true } as const;

export const SECRET_OPERATIONS = [
  operation({
    name: 'listSecrets',
    summary: 'Show secrets and grants, but no values',
    who: { admin: 'list secrets' },
    route: 'GET /v1/secrets',
    answer: LIST,
    method: 'secrets.list',
    run: async ({ secrets }, caller) => (await secrets.ofProject()).list(caller),
    command: {
      usage: 'secret list',
      print: (listings) =>
        listings.length === 0
          ? { text: 'There are no secrets. "skillyard secret set NAME --skill ID" stores one.' }
          : { rows: [['NAME', 'VALUES', 'GRANTED TO', 'USERS'], ...listings.map(rowOf)] },
    },
  }),
  operation({
    name: 'setSecret',
    summary: "Store the project's value, or store and grant one skill's",
    who: { admin: 'set a secret for the project or a skill' },
    input: { value: VALUE, skill: SKILL, ...SEALING },
    route: 'POST /v1/secrets/{name}',
    method: 'secrets.set',
    async run({ secrets }, caller, { name, value, skill, host, unsealed }) {
      const project = await secrets.ofProject();
      const grants = await project.set(caller, name, value, skill, { host, unsealed });
      return { ok: true as const, ...shown(grants, skill, await project.remarks(caller, name, skill)) };
    },
  }),
  operation({
    name: 'grantSecret',
    summary: 'Let a skill have a secret, with the hosts and dependencies that it has now',
    who: { admin: 'grant a secret' },
    input: {
      skill: {
        ...SKILL,
        required: true,
        description: 'Give id for the current version, id@version, or a pattern such as notion-*.',
      },
      ...SEALING,
    },
    route: 'POST /v1/secrets/{name}/grant',
    method: 'secrets.grant',
    run: async ({ secrets }, caller, { name, skill, host, unsealed }) => ({
      ok: true as const,
      ...(shown(await (await secrets.ofProject()).grant(caller, name, skill, { host, unsealed }), skill) as Granted & {
        grant: Grant;
      }),
    }),
    command: {
      usage: 'secret grant <name>',
      ...BY_NAME,
      print: ({ grant, grants }, { name, skill }) => ({
        json: { ok: true, name, grant, grants },
        text: describeGrants(grants ?? [grant], skill),
      }),
    },
  }),
  operation({
    name: 'revokeSecret',
    summary: 'Take a secret from a skill, and keep the value',
    who: { admin: 'revoke a secret' },
    input: { skill: { ...SKILL, required: true, description: 'Give id for every version, or id@version for one.' } },
    route: 'POST /v1/secrets/{name}/revoke',
    method: 'secrets.revoke',
    run: async ({ secrets }, caller, { name, skill }) => (await secrets.ofProject()).revoke(caller, name, skill),
    command: {
      usage: 'secret revoke <name>',
      ...BY_NAME,
      print: (_, { name, skill }) => ({ json: { ok: true, name, skill }, text: `Revoked ${name} from ${skill}.` }),
    },
  }),
  operation({
    name: 'deleteSecret',
    summary: "Delete the project's stored value",
    who: { admin: 'delete a secret of the project, a skill or another user' },
    input: {
      skill: { ...SKILL, description: "Deletes this skill's value and grant instead." },
      keep_grant: { type: 'boolean', description: "Leaves that skill its grant, so that it gets the project's value." },
      user: { type: 'string', placeholder: 'id', description: "Deletes this user's values instead." },
      tenant: { type: 'string', placeholder: 'name', description: "That user's tenant." },
    },
    route: 'DELETE /v1/secrets/{name}',
    method: 'secrets.delete',
    async run({ secrets }, caller, input) {
      const of = { skill: stated(input, 'skill'), user: stated(input, 'user'), tenant: stated(input, 'tenant') };
      await (await secrets.ofProject()).delete(caller, input.name, of, { keepGrant: input.keep_grant });
    },
    command: {
      usage: 'secret delete <name>',
      ...BY_NAME,
      print: (_, { name, skill, user }) => ({
        json: { ok: true, name },
        text: `Deleted ${name} of ${skill ?? user ?? 'the project'}.`,
      }),
    },
  }),
  operation({
    name: 'listOwnSecrets',
    summary: 'List your secrets',
    who: OWN,
    route: 'GET /v1/me/secrets',
    answer: LIST,
    method: 'ownSecrets.list',
    run: async ({ secrets }, caller) => (await secrets.ofUsers()).list(caller),
  }),
  operation({
    name: 'setOwnSecret',
    summary: 'Store a value of your own',
    who: OWN,
    input: { value: VALUE, session_id: SESSION },
    route: 'POST /v1/me/secrets/{name}',
    method: 'ownSecrets.set',
    run: async ({ secrets }, caller, { name, value, session_id }) =>
      (await secrets.ofUsers()).set(caller, name, value, session_id),
  }),
  operation({
    name: 'deleteOwnSecret',
    summary: 'Delete a value or connection of your own',
    who: OWN,
    input: { session_id: SESSION },
    route: 'DELETE /v1/me/secrets/{name}',
    method: 'ownSecrets.delete',
    run: async ({ secrets }, caller, input) =>
      (await secrets.ofUsers()).delete(caller, input.name, stated(input, 'session_id')),
  }),
  operation({
    name: 'listAccounts',
    summary: 'List the OAuth accounts that your skills ask for, and whether each is connected',
    who: OWN,
    route: 'GET /v1/me/accounts',
    answer: object({ items: listOf(object({ name: text, provider: text, state: text })) }),
    run: async ({ secrets }, caller) => (await secrets.ofUsers()).accounts(caller),
  }),
  operation({
    name: 'connectAccount',
    summary: "Get the link that connects your account at a secret's OAuth provider",
    who: OWN,
    input: { session_id: SESSION },
    route: 'POST /v1/me/secrets/{name}/connect',
    answer: object({ url: text, expires_at: text }),
    run: async ({ secrets }, caller, { name, session_id }) =>
      (await secrets.ofUsers()).connect(caller, name, session_id),
  }),
  operation({
    name: 'confirmAccount',
    summary: 'Finish connecting your account',
    who: OWN,
    input: { code: { type: 'string', required: true, description: 'It is the code that your browser showed.' } },
    route: 'POST /v1/me/secrets/{name}/confirm',
    run: async ({ secrets }, caller, { name, code }) => (await secrets.ofUsers()).confirm(caller, name, code),
  }),
] as const;

interface Granted {
  grant: Grant | undefined;
  /** For a pattern: all that it gave, of which `grant` is the first. */
  grants?: Grant[];
  remarks?: Remark[];
}

export function shown(grants: Grant[], ref: string | undefined, remarks: Remark[] = []): Granted {
  return { grant: grants[0], ...(ref?.includes('*') && { grants }), ...(remarks.length > 0 && { remarks }) };
}

/** With `ref`, it proposes to seal what could be. */
export function describeGrants(grants: Grant[], ref?: string): string {
  const open = grants.filter(({ sealed }) => !sealed);
  const hosts = open[0]?.hosts.filter((host) => open.every((grant) => grant.hosts.includes(host))) ?? [];
  const proposal = ref && hosts.length > 0 ? [proposeSealing(open[0]?.name ?? '', ref, hosts)] : [];
  return [...grants.map(describeGrant), ...proposal].join('\n');
}

function describeGrant({ name, skill, folder, hosts, dependencies, machine, sealed }: Grant): string {
  const uses = machineGains({}, machine)
    .map((right) => ` and ${right}`)
    .join('');
  const invokes = dependencies.length > 0 ? ` and invoke ${dependencies.join(', ')}` : '';
  const seal = sealed ? ` It is sealed: only requests to ${sealed.join(', ')} get the value.` : '';
  return `Granted ${name} to ${skill} in ${folder}, which may reach ${hosts.join(', ') || 'no host'}${invokes}${uses}.${seal}`;
}

function rowOf({ name, values, users, user_values, grants }: SecretListing): string[] {
  const levels = values.map(({ skill = 'project', source }) => `${skill} (${source})`);
  if (users > 0) levels.push(users === 1 ? '1 user' : `${users} users`);
  const named = user_values.slice(0, USERS_NAMED).map(({ user, tenant }) => (tenant ? `${user} (${tenant})` : user));
  if (users > USERS_NAMED) named.push('…');
  const skills = grants.map(
    ({ skill, folder, lapsed, sealed }) =>
      `${skill} in ${folder}${sealed ? ` (sealed to ${sealed.join(' and ')})` : ''}${lapsed ? ` (lapsed: ${lapsed})` : ''}`,
  );
  return [name, levels.join(', ') || 'none', skills.join(', ') || 'none', named.join(', ')];
}

/** An empty value must not count as absent here, or a script's unset variable would delete a wider level's value. */
function stated<Key extends string>(input: Partial<Record<Key, string>>, key: Key): string | undefined {
  return key in input ? (input[key] ?? '') : undefined;
}
