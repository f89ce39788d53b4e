import { McpServer } from '@modelcontextprotocol/server';
import { z } from 'zod';

const TOOL = { description: 'Repeats its input.', inputSchema: z.object({ text: z.string() }) };

export function createEchoServer() {
  const server = new McpServer({ name: 'echo', version: '1.0.0' });
  server.registerTool('echo', TOOL, ({ text }) => ({ content: [{ type: 'text', text: JSON.stringify({ text }) }] }));
  return server;
}
