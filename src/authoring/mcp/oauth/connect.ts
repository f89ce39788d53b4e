import { isProtectedUrl } from '../../../config/protected-url.js';
import type { OAuthProvider } from '../../../config/settings/sections/secrets.js';
import { invalidInput } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import { SECRET_IN_ENV } from '../../../core/mcp-tool.js';
import type { Tokens } from '../../../secrets/oauth/provider.js';
import { MIN_LENGTH, ruleOf } from '../../../secrets/value.js';
import { secretName } from '../credentials.js';
import { type Edit, literally } from '../edit-settings.js';
import type { Import } from '../import-host.js';
import type { Listing } from '../list-tools.js';
import type { Plan } from '../plan.js';
import { type Discovered, discoverProvider, registerClient } from './discover.js';
import { awaitReturnAt, type Return, signIn } from './sign-in.js';

/** Where "skillyard serve" listens by default. */
const DEFAULT_REDIRECT = 'http://127.0.0.1:3001/v1/oauth/callback';

/** What the project must keep so that each user can connect an account of their own. */
export interface Account {
  /** The secret that holds a user's token. */
  name: string;
  edits: Edit[];
  /** Those of the person who signed in for the import. */
  tokens?: Tokens;
  clientSecret?: [name: string, value: string];
}

/** Lists the tools of a server that wants OAuth. `list` gives undefined if the server refuses the token. */
export async function connectAccount(
  plan: Plan,
  url: string,
  job: Import,
  list: (name: string, token: string) => Promise<Listing | undefined>,
): Promise<{ listing: Listing; account: Account }> {
  const { options, host, project } = job;
  const server = new URL(url.replace(/\?.*/, ''));
  const name = secretName(plan.prefix, 'account');
  const earlier = ruleOf(project.settings(), name).oauth;
  if (earlier && new URL(earlier.resource ?? 'about:blank').origin !== server.origin)
    throw invalidInput(`${name} in skillyard.yaml is for another server. Choose another --prefix.`);
  if (options.redirectUrl !== undefined && !isProtectedUrl(options.redirectUrl))
    throw invalidInput('--redirect-url takes an https URL, or an http one on this machine.');
  const isSetUp =
    earlier && !options.redirectUrl && (plan.server.client?.id ?? earlier.client_id) === earlier.client_id;
  const token = isSetUp && (await stored(name, job));
  const known = token && (await list(name, token));
  if (known) return { listing: known, account: { name, edits: [] } };

  const found = await discoverProvider(server);
  if (!found)
    throw invalidInput(
      `${server.host} answered 401, and names no OAuth provider. Check its key, or give one with --header "Authorization: Bearer TOKEN".`,
    );
  if (!options.oauth && !host.person)
    throw invalidInput(`${server.host} wants you to sign in. Add --oauth to get the link, or give a --header.`);
  const client = {
    ...(isSetUp && { secretName: earlier.client_secret_name, secret: earlier.client_secret }),
    ...definedIn(plan.server.client ?? {}),
  };
  const id = client.id ?? (isSetUp ? earlier.client_id : undefined);
  // A client's secret must go only to the provider that it was stored for.
  if (isSetUp && earlier.token_url !== found.token_url)
    throw invalidInput(
      `${server.host} now names another OAuth provider. If you trust it, remove secrets.names.${name} from skillyard.yaml.`,
    );
  const redirect = options.redirectUrl ?? earlier?.redirect_url ?? DEFAULT_REDIRECT;
  // A client that is registered already knows only the project's own address.
  const back = await awaitReturnAt(id === undefined ? 'http://127.0.0.1:0/callback' : redirect);
  try {
    const registered = id === undefined ? await register(found, redirect, back) : undefined;
    const named = client.secretName ?? new RegExp(SECRET_IN_ENV.source).exec(client.secret ?? '')?.[1];
    const secret = registered ? registered.secret : named === undefined ? client.secret : await stored(named, job);
    if (named !== undefined && !secret)
      throw invalidInput(`Store the client's secret first: "skillyard secret set ${named}".`);
    if (secret && secret.length < MIN_LENGTH) throw invalidInput("The client's secret is too short to be stored.");
    const { authorize_url, token_url, resource, issuer, authMethods } = found;
    const postsSecret = registered
      ? registered.method === 'client_secret_post'
      : authMethods.includes('client_secret_post') && !authMethods.includes('client_secret_basic');
    const secretKey = named ?? secretName(plan.prefix, 'client secret');
    const provider: OAuthProvider = {
      authorize_url,
      token_url,
      redirect_url: redirect,
      client_id: registered?.id ?? (id as string),
      ...(secret && { client_secret_name: secretKey }),
      client_auth: postsSecret ? 'body' : 'basic',
      scopes: client.scopes ?? found.scopes,
      resource,
      issuer,
    };
    const tokens = await signIn({ ...provider, ...(secret && { client_secret: secret }) }, back, host);
    const listing = await list(name, tokens.access);
    if (!listing) throw invalidInput(`${server.host} refused the token that its provider gave.`);
    // A provider's words must not make the settings read a variable.
    const settings = JSON.parse(literally(JSON.stringify(provider))) as Json;
    const edits: Edit[] = [[['secrets', 'names', name, 'oauth'], settings]];
    plan.server.notes.push(
      `You are signed in. Each other user connects their own account: POST /v1/me/secrets/${name}/connect`,
    );
    return {
      listing,
      account: { name, edits, tokens, ...(secret && named === undefined && { clientSecret: [secretKey, secret] }) },
    };
  } finally {
    back.server?.close().closeAllConnections();
  }
}

function register(found: Discovered, redirect: string, back: Return): ReturnType<typeof registerClient> {
  if (found.registrationUrl) return registerClient(found.registrationUrl, found, [redirect, back.url]);
  throw invalidInput(
    `${new URL(found.issuer).host} takes only clients that are registered with it. Register one with the redirect URL ${redirect}, and give --client-id, with --client-secret NAME if it has a secret.`,
  );
}

function stored(name: string, { host }: Import): Promise<string | undefined> {
  return host.withSecrets(async (secrets) => (await secrets.ofUsers()).forImport(host.caller, name));
}

function definedIn<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;
}
