import * as z from 'zod';
import { text } from '../../config/yaml/fields.js';

const namedTexts = z
  .record(z.string(), z.string().describe('Write text in quotes, or ${secrets.NAME}.'))
  .optional()
  .describe('Write one "NAME: value" on each line.');

export const mcpSchema = z.strictObject({
  npm: text.optional().describe('Write a package and its version, such as "@scope/server@1.2.3".'),
  pypi: text.optional().describe('Write a package and its version, such as mcp-server-time==2025.9.25.'),
  exec: text.optional().describe('Name a program, such as node, or write a path that starts with ${folders.NAME}.'),
  url: text.optional().describe("Write the server's address, such as https://example.com/mcp."),
  with: z.array(text).optional().describe('Write a list of requirements, such as [httpx==0.28.1].'),
  command: text.optional().describe("Name one of the package's programs."),
  args: z.array(z.string()).optional().describe('Write a list of strings, such as [--mode, fast].'),
  env: namedTexts,
  cwd: text.optional().describe('Write a path that starts with ${folders.NAME}.'),
  headers: namedTexts,
  transport: z.literal('sse').optional().describe('Write sse for the older transport, or leave the key out.'),
  tool: text.optional().describe("Give the tool's name, as the server lists it."),
  digest: text.optional().describe('Leave it as the import wrote it, or remove it.'),
});

export type WrittenMcp = z.output<typeof mcpSchema>;
