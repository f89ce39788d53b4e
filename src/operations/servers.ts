import type { ServerState } from '../kinds/mcp/server-states.js';
import { integer, listOf, object, text } from '../schema/builders.js';
import { operation } from './operation.js';

const SERVER = object({ prefix: text, tools: integer, state: text }, { source: text, error: text });

export const SERVER_OPERATIONS = [
  operation({
    name: 'listServers',
    summary: 'Show the imported MCP servers, and whom each runs for',
    who: { identified: 'list MCP servers' },
    route: 'GET /v1/servers',
    answer: object({ items: listOf(SERVER) }),
    method: 'servers',
    run: ({ servers }, caller) => servers.states(caller),
    command: {
      usage: 'servers',
      print: (states) =>
        states.length === 0
          ? { text: 'There are no MCP servers. "skillyard import mcp" adds one.' }
          : { rows: [['SERVER', 'SOURCE', 'TOOLS', 'STATE'], ...states.map(rowOf)] },
    },
  }),
  operation({
    name: 'compareServer',
    summary: "Compare an MCP server's tools with those that were imported",
    who: { admin: "compare an MCP server's tools" },
    route: 'POST /v1/servers/{prefix}/compare',
    answer: SERVER,
    run: ({ servers }, caller, { prefix }) => servers.compare(caller, prefix),
  }),
] as const;

function rowOf({ prefix, source = '', tools, state, error, sessions, changed_tools }: ServerState): string[] {
  const [only, ...others] = sessions;
  const whom = others.length > 0 ? `${sessions.length} callers` : (only?.user ?? 'all callers');
  const detail = state === 'running' ? ` for ${whom}` : error ? `: ${error.split('\n', 1)[0]}` : '';
  const changes = changed_tools.length > 0 ? ` (${changed_tools.length} of its tools changed)` : '';
  return [prefix, source, String(tools), state.replaceAll('_', ' ') + detail + changes];
}
