import type { ServerState } from '../kinds/mcp/server-states.js';
import { integer, listOf, object, text } from '../schema/builders.js';
import { operation } from './operation.js';

export const SERVER_OPERATIONS = [
  operation({
    name: 'listServers',
    summary: 'Show the imported MCP servers, and whom each runs for',
    who: { admin: 'list MCP servers' },
    route: 'GET /v1/servers',
    answer: object({ items: listOf(object({ prefix: text, source: text, tools: integer, state: text })) }),
    method: 'servers',
    run: ({ servers }) => servers.states(),
    command: {
      usage: 'servers',
      print: (states) =>
        states.length === 0
          ? { text: 'There are no MCP servers. "skillyard import mcp" adds one.' }
          : { rows: [['SERVER', 'SOURCE', 'TOOLS', 'STATE'], ...states.map(rowOf)] },
    },
  }),
] as const;

function rowOf({ prefix, source, tools, state, error, sessions }: ServerState): string[] {
  const [only, ...others] = sessions;
  const whom = others.length > 0 ? `${sessions.length} callers` : (only?.user ?? 'all callers');
  const detail = only ? ` for ${whom}` : error ? `: ${error.split('\n', 1)[0]}` : '';
  return [prefix, source, String(tools), state + detail];
}
