import { once } from 'node:events';
import { createServer } from 'node:net';
import { FastMCP } from 'fastmcp';
import { z } from 'zod';

const quiet = () => {};
const server = new FastMCP({
  name: 'echo',
  version: '1.0.0',
  logger: { debug: quiet, info: quiet, log: quiet, warn: quiet, error: console.error },
  ping: { enabled: false },
  roots: { enabled: false },
});
server.addTool({
  name: 'echo',
  description: 'Repeats its input.',
  parameters: z.object({ text: z.string() }),
  execute: async ({ text }) => JSON.stringify({ text }),
});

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
