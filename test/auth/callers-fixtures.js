import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { onTestFinished } from 'vitest';
import { startHttpServer } from '../../src/transports/http/server.js';
import { startMock } from '../support/mock-server.js';
import { OPERATOR, openProject } from '../support/runtime.js';

export const AUDIENCE = 'https://skills.example';
export const MCP_HEADERS = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' };

/** Serves a project from this process. `send` takes a token, or undefined for none. */
export async function serve(dir, options) {
  const project = await openProject(dir, options);
  const server = await startHttpServer(project.runtime, { host: '127.0.0.1', port: 0 });
  onTestFinished(() => server.close());
  const open = (token, method, path, body, headers) =>
    fetch(server.url + path, {
      method,
      redirect: 'manual',
      headers: { ...MCP_HEADERS, ...(token && { authorization: `Bearer ${token}` }), ...headers },
      ...(body !== undefined && { body: JSON.stringify(body) }),
    });
  const send = async (...args) => {
    const response = await open(...args);
    const text = await response.text();
    const body = response.headers.get('content-type')?.includes('json') ? JSON.parse(text) : undefined;
    return { status: response.status, headers: response.headers, text, body };
  };
  const tokenFor = async (user, roles, more) =>
    (await project.runtime.access.tokens.create(OPERATOR, { user, roles, ...more })).token;
  return { ...project, url: server.url, open, send, tokenFor };
}

/** The body and headers of a request in the MCP revision that has no handshake. */
export function modernMcp(method, params = {}) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientInfo': { name: 'test', version: '1' },
    'io.modelcontextprotocol/clientCapabilities': { extensions: { 'io.modelcontextprotocol/tasks': {} } },
  };
  const name = params.name ?? params.uri ?? params.taskId;
  return [
    { jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } },
    { 'mcp-protocol-version': '2026-07-28', 'mcp-method': method, ...(name && { 'mcp-name': name }) },
  ];
}

/** An OpenID Connect provider with discovery and one signing key at a time. */
export async function startProvider() {
  const provider = { down: false, requests: 0 };
  let signing;
  const { url } = await startMock((request, response) => {
    provider.requests++;
    const documents = {
      '/.well-known/openid-configuration': { issuer: url, jwks_uri: `${url}/keys` },
      '/keys': { keys: [signing.jwk] },
    };
    response.writeHead(provider.down ? 500 : 200).end(JSON.stringify(documents[request.url]));
  });
  provider.issuer = url;
  provider.rotate = async (kid, alg = 'ES256') => {
    const { privateKey, publicKey } = await generateKeyPair(alg);
    signing = { privateKey, header: { alg, kid }, jwk: { ...(await exportJWK(publicKey)), kid } };
  };
  provider.sign = (claims, { key = signing.privateKey, header } = {}) =>
    new SignJWT({ iss: url, aud: AUDIENCE, sub: 'user1', exp: Math.floor(Date.now() / 1000) + 600, ...claims })
      .setProtectedHeader({ ...signing.header, ...header })
      .sign(key);
  await provider.rotate('first');
  return provider;
}
