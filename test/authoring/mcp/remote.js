import { hash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import {
  createMcpHandler,
  fromJsonSchema,
  McpServer,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { onTestFinished } from 'vitest';

const REGION = { type: 'object', properties: { region: { type: 'string', 'x-mcp-header': 'Region' } } };

function counter() {
  const server = new McpServer({ name: 'counter', version: '1.0.0' });
  let count = 0;
  server.registerTool('count', { description: 'Counts.', inputSchema: fromJsonSchema(REGION) }, () => ({
    content: [],
    structuredContent: { count: ++count, id: 'LARGE' },
  }));
  return server;
}

/** Serves a function from a Request to a Response on loopback. The string "LARGE" leaves as a 64-bit integer. */
export async function listen(handle) {
  const server = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming;
    const body = method === 'POST' ? { body: Readable.toWeb(incoming), duplex: 'half' } : {};
    const response = await handle(new Request(`http://${headers.host}${incoming.url}`, { method, headers, ...body }));
    outgoing.writeHead(
      response.status,
      Object.fromEntries([...response.headers].filter(([name]) => name !== 'content-length')),
    );
    outgoing.flushHeaders();
    for await (const chunk of response.body ?? [])
      outgoing.write(Buffer.from(chunk).toString().replaceAll('"LARGE"', '9007199254740993'));
    outgoing.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Speaks revision 2026-07-28 alone. */
export function modern() {
  const handler = createMcpHandler(counter, { legacy: 'reject' });
  return (request) => handler.fetch(request);
}

/** Speaks the older revisions, with a server for each session. */
export function sessionful(sessions = new Map()) {
  return async (request) => {
    const id = request.headers.get('mcp-session-id');
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response('Unknown session', { status: 404 });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => void sessions.set(made, transport),
    });
    await counter().connect(transport);
    return transport.handleRequest(request);
  };
}

/** The transport of 2024-11-05, which the SDK no longer carries. */
export function sse(origin = '') {
  const transports = new Map();
  return async (request) => {
    const id = new URL(request.url).searchParams.get('session');
    if (id) {
      transports.get(id).onmessage(await request.json());
      return new Response(null, { status: 202 });
    }
    if (request.method !== 'GET') return new Response(null, { status: 405 });
    const made = randomUUID();
    const start = async (stream) => {
      const send = (event, data) => stream.enqueue(Buffer.from(`event: ${event}\r\ndata: ${data}\r\n\r\n`));
      transports.set(made, {
        start: async () => {},
        close: async () => {},
        send: async (message) => send('message', JSON.stringify(message)),
      });
      await counter().connect(transports.get(made));
      send('endpoint', `${origin}/messages?session=${made}`);
    };
    return new Response(new ReadableStream({ start }), { headers: { 'content-type': 'text/event-stream' } });
  };
}

/** Puts an OAuth provider before a server. With `client`, it takes that one alone. `used` lists the tokens that came. */
export function withOAuth(handle, { client, used = [] } = {}) {
  const codes = new Map();
  const tokens = new Set();
  let redirects = client && [client.redirect];
  return async (request) => {
    const { origin, pathname, searchParams: query } = new URL(request.url);
    if (pathname === '/about')
      return Response.json({ resource: `${origin}/mcp`, authorization_servers: [`${origin}/id`] });
    if (pathname === '/.well-known/oauth-authorization-server/id') {
      return Response.json({
        issuer: `${origin}/id`,
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        token_endpoint_auth_methods_supported: [client ? 'client_secret_basic' : 'none'],
        ...(!client && { registration_endpoint: `${origin}/register` }),
      });
    }
    if (pathname === '/register') {
      redirects = (await request.json()).redirect_uris;
      return Response.json({ client_id: 'registered' }, { status: 201 });
    }
    if (pathname === '/authorize' && redirects.includes(query.get('redirect_uri'))) {
      const code = randomUUID();
      codes.set(code, query.get('code_challenge'));
      return Response.redirect(
        `${query.get('redirect_uri')}?code=${code}&state=${query.get('state')}&iss=${origin}/id`,
      );
    }
    if (pathname === '/token') {
      const form = new URLSearchParams(await request.text());
      const isKnown =
        !client || request.headers.get('authorization') === `Basic ${btoa(`${client.id}:${client.secret}`)}`;
      const isProven = codes.get(form.get('code')) === hash('sha256', form.get('code_verifier'), 'base64url');
      if (!isKnown || !isProven || form.get('resource') !== `${origin}/mcp`)
        return Response.json({ error: 'invalid_grant' }, { status: 400 });
      const token = `access-token-${tokens.size + 1}`;
      tokens.add(`Bearer ${token}`);
      return Response.json({ access_token: token });
    }
    const given = request.headers.get('authorization');
    if (!tokens.has(given))
      return new Response(null, {
        status: 401,
        headers: { 'www-authenticate': `Bearer resource_metadata="${origin}/about"` },
      });
    used.push(given);
    return handle(request);
  };
}
