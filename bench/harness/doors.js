// A door is one way into a server. Each call of it gives a new caller: a function from a tool and its input to the
// text of the result.
import { connectHttp } from './http.js';
import { httpSession, stdioSession } from './mcp.js';
import { compareUnderLoad } from './measure.js';
import { CLI, openLibrary } from './skillyard.js';

export const MCP_HTTP = 'MCP on HTTP';
export const MCP_STDIO = 'MCP on stdio';

export async function mcpHttpDoor(bench, server) {
  const connect = await httpSession(bench, server);
  return () => toolCaller(connect());
}

export async function mcpStdioDoor(started) {
  const request = await stdioSession(started);
  return () => toolCaller(request);
}

/** The doors of the project in `dir`, by name. `server` serves that project over HTTP. */
export async function openDoors(bench, dir, server) {
  const { call } = await openLibrary(bench, dir);
  return {
    [MCP_HTTP]: await mcpHttpDoor(bench, server),
    [MCP_STDIO]: await mcpStdioDoor(bench.start([CLI, 'mcp', '--dir', dir])),
    HTTP: () => httpCaller(bench, server),
    library: () => async (tool, input) => JSON.stringify(await call(tool, input)),
  };
}

/** That many callers of one door. Each call has a number of its own, so that no cache can answer it. */
export function callersOf(door, count, { tool, input, check }) {
  let calls = 0;
  return Array.from({ length: count }, door).map((call) => async () => {
    const sent = input(++calls);
    check(await call(tool, sent), sent);
  });
}

/**
 * Loads all contenders in turns, and reports the rate of each of `ours` beside the peer that has its door, or else
 * beside the first peer. A contender is `{ door, callers }`. A peer has a `name` too, and one of ours may have a `label`.
 */
export async function compareDoors(bench, what, ours, peers, warmUpMs = 750) {
  const plan = bench.size({ warmUpMs, rounds: 3, roundMs: 250 }, { warmUpMs: 200, rounds: 1, roundMs: 200 });
  const results = await compareUnderLoad([...ours, ...peers], plan);
  const theirs = results.splice(ours.length);
  for (const { door, label, rate } of results) {
    const { name, rate: value } = theirs.find((peer) => peer.door === door) ?? theirs[0];
    const parts = [what, label, door].filter(Boolean);
    bench.report({ what: parts.join(', '), value: rate, unit: '/s', peer: { name, value } });
  }
}

function toolCaller(request) {
  return async (name, input) => (await request('tools/call', { name, arguments: input })).content[0].text;
}

function httpCaller(bench, { url, headers }) {
  const connection = connectHttp(url, headers);
  bench.defer(connection.close);
  return async (tool, input) => {
    const { body } = await connection.send('POST', `/v1/skills/${tool}/call`, { input });
    const { ok, output } = JSON.parse(body);
    if (!ok) throw new Error(`A call failed: ${body}`);
    return JSON.stringify(output);
  };
}
