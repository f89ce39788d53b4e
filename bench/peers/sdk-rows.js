import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';
import { FUNCTIONS } from '../work/functions.js';

const { input, execute } = FUNCTIONS.rows;

serveStdio(() => {
  const server = new McpServer({ name: 'rows', version: '1.0.0' });
  server.registerTool('rows', { description: 'Gives rows.', inputSchema: z.fromJSONSchema(input) }, async (values) => ({
    content: [{ type: 'text', text: JSON.stringify(await execute(values)) }],
  }));
  return server;
});
