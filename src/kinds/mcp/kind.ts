import { formatPackage, type McpTool } from '../../core/mcp-tool.js';
import type { Kind } from '../kind.js';

/** Calls one tool of an MCP server that runs in the sandbox. */
export const mcp: Kind<'mcp'> = {
  name: 'mcp',
  listedAs: 'code',
  traits: {
    sandboxed: true,
    ownProcesses: true,
    looseOutput: true,
    takesSecrets: true,
    usesNetwork: true,
    retried: true,
  },
  yaml: {
    key: 'mcp',
    ignores: ['config_schema'],
    loadSchema: async () => (await import('./mcp-schema.js')).mcpSchema,
    check: async (...args) => (await import('./check-mcp.js')).checkMcp(...args),
  },
  rights: {
    mcp: {
      review: ['mcp_server', (manifest) => (manifest.mcp ? describeServer(manifest.mcp) : [])],
      process: ({ manifest }) => manifest.mcp?.server,
    },
  },
  loadRunner: async (context) => new (await import('./mcp-runner.js')).McpRunner(context),
};

/** This is all the code that such a skill runs. */
function describeServer({ server, tool }: McpTool): string[] {
  const called = tool === undefined ? [] : [`tool ${tool}`];
  if ('url' in server) {
    return [server.url, ...called, ...Object.entries(server.headers).map(([name, value]) => `${name}: ${value}`)];
  }
  const env = Object.entries(server.env).map(([name, value]) => `${name}=${value}`);
  const program = server.registry ? [server.registry, formatPackage(server), server.command] : ['exec', server.exec];
  return [
    [...program, ...server.args].filter(Boolean).join(' '),
    ...called,
    ...env,
    ...(server.registry && server.with ? [`with ${server.with.join(' ')}`] : []),
    ...(server.cwd === undefined ? [] : [`in ${server.cwd}`]),
  ];
}
