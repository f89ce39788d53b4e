import { hash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** An OAuth provider with a page that asks for consent, and an MCP server at /mcp that takes its tokens. */
export async function startService() {
  const challenges = new Map();
  const service = { tokens: new Set(), lifetime: 3600, tools: [], broken: false };

  const consent = (query) => {
    const code = randomUUID();
    challenges.set(code, query.get('code_challenge'));
    const back = `${query.get('redirect_uri')}?state=${query.get('state')}`;
    return `<link rel="icon" href="/icon"><a href="${back}&code=${code}">Allow</a> <a href="${back}&error=access_denied">Deny</a>`;
  };
  const token = (form) => {
    const proof = hash('sha256', form.get('code_verifier') ?? '', 'base64url');
    if (service.broken || challenges.get(form.get('code')) !== proof) return [400, { error: 'invalid_grant' }];
    const access = `access-${randomUUID()}`;
    service.tokens.add(`Bearer ${access}`);
    return [200, { access_token: access, refresh_token: 'never-honoured', expires_in: service.lifetime }];
  };
  const mcp = ({ id, method, params }) => {
    const result = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} } },
      'tools/list': { tools: service.tools },
      'tools/call': {
        content: [{ type: 'text', text: service.toolError ?? 'No meetings' }],
        isError: Boolean(service.toolError),
      },
    }[method];
    if (id === undefined) return [202];
    return [200, { jsonrpc: '2.0', id, ...(result ? { result } : { error: { code: -32601, message: 'Unknown' } }) }];
  };

  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, service.url);
    const body = await text(request);
    const answer = (status, json) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(json));
    if (pathname === '/authorize') response.writeHead(200, { 'content-type': 'text/html' }).end(consent(searchParams));
    else if (pathname === '/token') answer(...token(new URLSearchParams(body)));
    else if (service.down) answer(503);
    else if (request.method !== 'POST') answer(405);
    else if (service.tokens.has(request.headers.authorization)) answer(...mcp(JSON.parse(body)));
    else answer(401);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  return Object.assign(service, { host, url: `http://${host}`, close: () => server.close().closeAllConnections() });
}
