import { once } from 'node:events';
import { createServer } from 'node:net';
import { FastMCP } from 'fastmcp';
import { z } from 'zod';
import { FUNCTIONS } from '../work/functions.js';

/** With TOOLS=N in the environment, it serves that many copies of one function in place of each function once. */
const copies = (length) => Array.from({ length }, (_, index) => [`skill-${index}`, FUNCTIONS.relay]);
const TOOLS = process.env.TOOLS ? Object.fromEntries(copies(Number(process.env.TOOLS))) : FUNCTIONS;

const quiet = () => {};
const server = new FastMCP({
  name: 'echo',
  version: '1.0.0',
  logger: { debug: quiet, info: quiet, log: quiet, warn: quiet, error: console.error },
  ping: { enabled: false },
  roots: { enabled: false },
  ...(process.argv[3] === 'keys' && {
    authenticate: async ({ headers }) => ({ secrets: { API_KEY: headers['x-api-key'] } }),
  }),
});
for (const [name, { input, execute }] of Object.entries(TOOLS)) {
  server.addTool({
    name,
    description: `Does the work "${name}".`,
    parameters: z.fromJSONSchema(input),
    execute: async (values, { session }) =>
      JSON.stringify(await execute(values, { secrets: session?.secrets ?? process.env })),
  });
}

if (process.argv[2] === 'stdio') {
  await server.start({ transportType: 'stdio' });
} else {
  // Sessions and plain JSON: its stateless mode builds a server for each request, and its default opens a stream.
  const port = await freePort();
  await server.start({
    transportType: 'httpStream',
    httpStream: { host: '127.0.0.1', port, enableJsonResponse: true },
  });
  console.log(`listening on http://127.0.0.1:${port}`);
}

/** fastmcp does not tell which port it was given for port 0. */
async function freePort() {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address();
  await once(listener.close(), 'close');
  return port;
}
