import { formatPackage, type McpServer } from '../core/mcp-tool.js';
import { PACKAGE } from './package-file.js';
import { REQUIREMENTS } from './requirements.js';
import type { Files } from './source.js';

/** An MCP skill has no code of its own, only one dependency, so all tools of a server share one snapshot. */
export function serverFiles(server: McpServer): { files: Files; entry: string } {
  const [entry, text] =
    server.registry === 'npm'
      ? [PACKAGE, JSON.stringify({ dependencies: { [server.name]: server.version || 'latest' } })]
      : [REQUIREMENTS, formatPackage(server)];
  return { files: new Map([[entry, Buffer.from(text)]]), entry };
}
