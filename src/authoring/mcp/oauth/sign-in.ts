import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { OAuthProvider } from '../../../config/settings/sections/secrets.js';
import { invalidInput, messageOf } from '../../../core/errors.js';
import { authorizeUrl, errorCode, isFromAnother, requestTokens, type Tokens } from '../../../secrets/oauth/provider.js';
import type { ImportHost } from '../import-host.js';
import { isLoopback } from './discover.js';

const WAIT_MS = 300_000;

/** Where the browser comes back to. Without `server`, the user pastes the address that it ends on. */
export interface Return {
  url: string;
  server?: Server;
}

/** Listens at the address if it is a free port of this machine. Port 0 takes any. */
export async function awaitReturnAt(address: string): Promise<Return> {
  const url = new URL(address);
  if (url.protocol !== 'http:' || !isLoopback(address)) return { url: address };
  const server = createServer().listen(Number(url.port || 80), url.hostname.replace(/[[\]]/g, ''));
  try {
    await once(server, 'listening');
  } catch {
    return { url: address };
  }
  return {
    url: url.port === '0' ? address.replace(':0/', `:${(server.address() as AddressInfo).port}/`) : address,
    server,
  };
}

/** Has the person at the terminal sign in, so that the import can list the server's tools. */
export async function signIn(provider: OAuthProvider, back: Return, host: ImportHost): Promise<Tokens> {
  const [state, verifier] = [randomBytes(32).toString('base64url'), randomBytes(32).toString('base64url')];
  if (!back.server && !host.person)
    throw invalidInput(
      `Nothing can listen at ${back.url} just now. Run this at a terminal, where you can paste the address that the browser ends on.`,
    );
  host.note(`Open this link, and sign in:\n${authorizeUrl({ ...provider, redirect_url: back.url }, state, verifier)}`);
  const query = back.server
    ? await redirectTo(back.server, state)
    : queryOf((await host.person?.askLine('Paste the address that the browser ends on: ')) ?? '');
  const code = query.get('code');
  if (query.get('state') !== state || isFromAnother(provider, query.get('iss') ?? undefined))
    throw invalidInput('That answer belongs to another sign-in. Import again to get a new link.');
  if (!code) throw invalidInput(`The provider gave no access (${errorCode(query.get('error'))}).`);
  const grant = { grant_type: 'authorization_code', code, redirect_uri: back.url, code_verifier: verifier };
  return requestTokens(provider, grant).catch((error: unknown) => Promise.reject(invalidInput(messageOf(error))));
}

function redirectTo(server: Server, state: string): Promise<URLSearchParams> {
  return new Promise((resolve, reject) => {
    setTimeout(() => reject(invalidInput('Nobody signed in within 5 minutes.')), WAIT_MS).unref();
    server.on('request', ({ url = '' }, reply) => {
      const query = queryOf(url);
      const isOurs = query.get('state') === state;
      reply.writeHead(isOurs ? 200 : 404, { 'content-type': 'text/plain', connection: 'close' });
      reply.end(
        isOurs ? 'You can close this page, and go back to the terminal.' : 'Unknown link.',
        () => isOurs && resolve(query),
      );
    });
  });
}

function queryOf(url: string): URLSearchParams {
  return new URLSearchParams(/\?([^#]*)/.exec(url)?.[1]);
}
