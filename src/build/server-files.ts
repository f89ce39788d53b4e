import { formatPackage, type McpServer } from '../core/mcp-tool.js';
import { PACKAGE } from './package-file.js';
import { REQUIREMENTS } from './requirements.js';
import type { Files } from './source.js';

/** An MCP skill has no code of its own, at most a package to install, so all tools of a server share one snapshot. */
export function serverFiles(server: McpServer): { files: Files; entry: string } {
  const dependencies = server.registry ? { [server.name]: server.version || 'latest' } : {};
  const [entry, text] =
    server.registry === 'pypi'
      ? [REQUIREMENTS, [formatPackage(server), ...(server.with ?? [])].join('\n')]
      : [PACKAGE, JSON.stringify({ dependencies })];
  return { files: new Map([[entry, Buffer.from(text)]]), entry };
}
