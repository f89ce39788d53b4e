import * as z from 'zod';
import { text } from '../../config/yaml/fields.js';

export const mcpSchema = z.strictObject({
  npm: text.optional().describe('Write a package and its version, such as "@scope/server@1.2.3".'),
  pypi: text.optional().describe('Write a package and its version, such as mcp-server-time==2025.9.25.'),
  command: text.optional().describe("Name one of the package's programs."),
  args: z.array(z.string()).optional().describe('Write a list of strings, such as [--mode, fast].'),
  env: z
    .record(z.string(), z.string().describe('Write text in quotes, or ${secrets.NAME}.'))
    .optional()
    .describe('Write one "NAME: value" on each line.'),
  tool: text.optional().describe("Give the tool's name, as the server lists it."),
});
