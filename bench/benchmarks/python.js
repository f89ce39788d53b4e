import { readFileSync } from 'node:fs';
import { delimiter } from 'node:path';
import { fileURLToPath } from 'node:url';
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
import { peer, pythonPeer } from '../harness/peers.js';
import { post, startServer } from '../harness/skillyard.js';
import { echo, keyOf, rows, wrapper } from '../work/calls.js';
import { FUNCTIONS } from '../work/functions.js';

const FASTMCP = 'fastmcp==4.2.12';
const WORK = fileURLToPath(new URL('../work', import.meta.url));
const SERVER = fileURLToPath(new URL('../peers/fastmcp_server.py', import.meta.url));
const TEAM = 'team';
/** The warm-up of `real-work`, for the parts whose pool grows meanwhile. */
const POOL_GROWS_MS = 5000;
const ARGUMENTS = { echo: '**input', rows: '**input', wrapper: '**input, key=context.secrets["API_KEY"]' };

/** Every part is measured over MCP on HTTP, and those with `allDoors` through the other doors too. */
const PARTS = {
  echo: { what: 'echo', ...echo, callers: 32, allDoors: true },
  wrapper: { what: 'a small API wrapper', ...wrapper(0), callers: 32, warmUpMs: POOL_GROWS_MS },
  'slow-api': { what: 'an API that takes 40 ms', ...wrapper(40), callers: 32, warmUpMs: POOL_GROWS_MS },
  rows: { what: 'return 20 rows', ...rows(20), callers: 32 },
  'many-rows': { what: 'return 5,000 rows', ...rows(5000), callers: 4, allDoors: true },
};

/** The same Python functions as skills, and behind Python's FastMCP. */
export default async function python(bench) {
  const api = await listeningUrl(bench.start([peer('api')]));
  const env = { PYTHONPATH: [pythonPeer(FASTMCP), WORK].join(delimiter), API_KEY: keyOf(TEAM) };
  const startFastmcp = (transport) => bench.start(['-B', SERVER, transport], env, 'python3');
  const theirs = {
    [MCP_HTTP]: await mcpHttpDoor(bench, { url: await listeningUrl(startFastmcp('http')) }),
    [MCP_STDIO]: await mcpStdioDoor(startFastmcp('stdio')),
  };
  const dir = bench.project(
    ...Object.keys(ARGUMENTS).flatMap((tool) => [
      skillFiles(tool, tool, api, {}),
      skillFiles(`read-${tool}`, tool, api, { side_effect: false }),
    ]),
  );
  const server = await startServer(bench, dir);
  for (const skill of ['wrapper', 'read-wrapper'])
    await post(server.url, server.headers, '/v1/secrets/API_KEY', { value: keyOf(TEAM), skill });
  const ours = await openDoors(bench, dir, server);

  for (const [, part] of bench.chosen(PARTS)) {
    const work = { input: (id) => part.input(id, api), check: (text, sent) => part.check(text, sent, TEAM) };
    const through = (doors, door, tool) => ({ door, callers: callersOf(doors[door], part.callers, { ...work, tool }) });
    const namesOf = (doors) => (part.allDoors ? Object.keys(doors) : [MCP_HTTP]);
    await compareDoors(
      bench,
      `${part.what}, ${part.callers} at once`,
      [
        { label: 'read-only', ...through(ours, MCP_HTTP, `read-${part.tool}`) },
        ...namesOf(ours).map((door) => ({ label: 'default manifest', ...through(ours, door, part.tool) })),
      ],
      namesOf(theirs).map((door) => ({ name: `FastMCP, ${door}`, ...through(theirs, door, part.tool) })),
      part.warmUpMs,
    );
  }
}

function skillFiles(id, tool, api, manifest) {
  return {
    [`skills/${id}/functions.py`]: readFileSync(`${WORK}/functions.py`),
    [`skills/${id}/main.py`]: `import functions\n\ndef execute(input, context):\n    return functions.${tool}(${ARGUMENTS[tool]})\n`,
    [`skills/${id}/skill.yaml`]: JSON.stringify({
      id,
      description: `Does the work "${id}".`,
      input_schema: FUNCTIONS[tool].input,
      ...manifest,
      ...(tool === 'wrapper' && {
        network_policy: { allowed_hosts: [new URL(api).host] },
        required_secrets: ['API_KEY'],
      }),
    }),
  };
}
