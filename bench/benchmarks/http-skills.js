import { strictEqual } from 'node:assert';
import {
  callersOf,
  compareDoors,
  MCP_HTTP,
  MCP_STDIO,
  mcpHttpDoor,
  mcpStdioDoor,
  openDoors,
} from '../harness/doors.js';
import { listeningUrl } from '../harness/http.js';
import { peer } from '../harness/peers.js';
import { post, startServer } from '../harness/skillyard.js';
import { keyOf } from '../work/calls.js';
import { FUNCTIONS } from '../work/functions.js';

const TEAM = 'team';
const PARTS = {
  small: { what: 'a reply of 7 rows', days: 7, callers: 32 },
  large: { what: 'a reply of 5,000 rows', days: 5000, callers: 4 },
};

/** One GET with a secret in a header: declared in a manifest, and written with `fetch` behind fastmcp. */
export default async function httpSkills(bench) {
  const api = await listeningUrl(bench.start([peer('api')]));
  const url = `${api}/weather`;
  const startFastmcp = (transport) => bench.start([peer('fastmcp'), transport], { API_KEY: keyOf(TEAM) });
  const theirs = {
    [MCP_HTTP]: await mcpHttpDoor(bench, { url: await listeningUrl(startFastmcp('http')) }),
    [MCP_STDIO]: await mcpStdioDoor(startFastmcp('stdio')),
  };
  const dir = bench.project({
    'skills/relay/skill.yaml': JSON.stringify({
      id: 'relay',
      description: 'Gives a forecast.',
      input_schema: FUNCTIONS.relay.input,
      required_secrets: ['API_KEY'],
      network_policy: { allowed_hosts: [new URL(api).host] },
      http: {
        method: 'GET',
        url,
        query: { city: '${input.city}', days: '${input.days}' },
        headers: { Authorization: '${secrets.API_KEY}' },
      },
    }),
  });
  const server = await startServer(bench, dir);
  await post(server.url, server.headers, '/v1/secrets/API_KEY', { value: keyOf(TEAM), skill: 'relay' });
  const ours = await openDoors(bench, dir, server);

  for (const [, { what, days, callers }] of bench.chosen(PARTS)) {
    const work = {
      tool: 'relay',
      input: (id) => ({ url, city: `City ${id}`, days }),
      check(text, { city }) {
        const output = JSON.parse(text);
        strictEqual(`${output.city} ${output.user} ${output.days.length}`, `${city} ${TEAM} ${days}`);
      },
    };
    const through = ([door, open]) => ({ door, name: `fastmcp, ${door}`, callers: callersOf(open, callers, work) });
    const [ourSides, theirSides] = [ours, theirs].map((doors) => Object.entries(doors).map(through));
    await compareDoors(bench, `${what}, ${callers} at once`, ourSides, theirSides);
  }
}
