import * as z from 'zod';
import { text } from '../../config/yaml/fields.js';

const namedTexts = z
  .record(z.string(), z.string().meta({ fix: 'Write text in quotes, or ${secrets.NAME}.' }))
  .optional()
  .meta({ fix: 'Write one "NAME: value" on each line.' });

export const mcpSchema = z
  .strictObject({
    npm: text.optional().meta({
      description:
        "The server's npm package, with its version. A skill names its server with one of `npm`, `pypi`, " +
        '`exec` and `url`.',
      fix: 'Write a package and its version, such as "@scope/server@1.2.3".',
    }),
    pypi: text.optional().meta({
      description: "The server's package on PyPI, with its version.",
      fix: 'Write a package and its version, such as mcp-server-time==2025.9.25.',
    }),
    exec: text.optional().meta({
      description:
        "The program that is the server. It is a program's name, or a path that starts with `${folders.NAME}`.",
      fix: 'Name a program, such as node, or write a path that starts with ${folders.NAME}.',
    }),
    url: text.optional().meta({
      description: 'The address of a remote server. After its host, it may hold `${secrets.NAME}`.',
      fix: "Write the server's address, such as https://example.com/mcp.",
    }),
    with: z.array(text).optional().meta({
      description: 'Further requirements to install beside a package from PyPI.',
      fix: 'Write a list of requirements, such as [httpx==0.28.1].',
    }),
    command: text
      .optional()
      .meta({ description: "Which of the package's programs to start.", fix: "Name one of the package's programs." }),
    args: z.array(z.string()).optional().meta({
      description: 'The arguments of a local server. They may hold `${secrets.NAME}` and `${folders.NAME}`.',
      fix: 'Write a list of strings, such as [--mode, fast].',
    }),
    env: namedTexts.describe(
      'The environment variables of a local server. They may hold `${secrets.NAME}` and `${folders.NAME}`.',
    ),
    cwd: text.optional().meta({
      description: 'The folder in which a local server starts, as a path that starts with `${folders.NAME}`.',
      fix: 'Write a path that starts with ${folders.NAME}.',
    }),
    headers: namedTexts.describe('The headers that a remote server is sent. They may hold `${secrets.NAME}`.'),
    transport: z.literal('sse').optional().meta({
      description: 'With `sse`, a remote server is reached by the older transport, and Streamable HTTP is not tried.',
      fix: 'Write sse for the older transport, or leave the key out.',
    }),
    tool: text.optional().meta({
      description:
        "The name of the server's tool that the skill calls. Without it, the skill returns the server's " +
        'version and its list of tools.',
      fix: "Give the tool's name, as the server lists it.",
    }),
    digest: text.optional().meta({
      description: "The digest of the tool as it was imported. `skillyard check` compares the server's tool with it.",
      fix: 'Leave it as the import wrote it, or remove it.',
    }),
  })
  .describe('Makes the skill call one tool of an MCP server. `skillyard import mcp` writes such skills.');

export type WrittenMcp = z.output<typeof mcpSchema>;
