import { randomUUID } from 'node:crypto';
import { serve } from '@hono/node-server';
import { createMcpHandler, WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server';
import { createEchoServer } from './sdk-server.js';

const handle = process.argv[2] === 'session' ? await oneSession() : serverForEachRequest();
serve({ fetch: (request) => handle(request), hostname: '127.0.0.1', port: 0 }, ({ port }) => {
  console.log(`listening on http://127.0.0.1:${port}`);
});

/** One long-lived server that answers in plain JSON, which only the older revision allows. */
async function oneSession() {
  const options = { sessionIdGenerator: randomUUID, enableJsonResponse: true };
  const transport = new WebStandardStreamableHTTPServerTransport(options);
  await createEchoServer().connect(transport);
  return (request) => transport.handleRequest(request);
}

function serverForEachRequest() {
  return createMcpHandler(createEchoServer, { responseMode: 'json' }).fetch;
}
