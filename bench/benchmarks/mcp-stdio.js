import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { echoWork, HANDSHAKE, STATELESS, stdioEcho } from '../harness/mcp.js';
import { compareUnderLoad } from '../harness/measure.js';
import { peer } from '../harness/peers.js';
import { ECHO_SKILLS, ECHOES } from '../harness/skills.js';
import { CLI } from '../harness/skillyard.js';

const CALLERS = 32;

export default async function mcpStdio(bench) {
  const ours = [CLI, 'mcp', '--dir', bench.project(ECHO_SKILLS)];
  for (const [, compare] of bench.chosen({ pipe: overPipe, client: withOfficialClient })) await compare(bench, ours);
}

async function withOfficialClient(bench, ours) {
  const contenders = [];
  for (const args of [ours, [peer('sdk-stdio')]]) {
    const client = new Client({ name: 'bench', version: '1.0.0' });
    await client.connect(new StdioClientTransport({ command: process.execPath, args, stderr: 'ignore' }));
    bench.defer(() => client.close());
    await client.listTools();
    const work = echoWork();
    let calls = 0;
    const call = async () => {
      const input = work.input(++calls);
      work.check((await client.callTool({ name: 'echo', arguments: input })).content[0].text, input);
    };
    contenders.push({ callers: Array(CALLERS).fill(call) });
  }
  const plan = bench.size({ warmUpMs: 3000, rounds: 7, roundMs: 400 }, { warmUpMs: 100, rounds: 1, roundMs: 100 });
  const [{ rate }, sdk] = await compareUnderLoad(contenders, plan);
  const what = `calls at ${CALLERS} callers of the official client`;
  bench.report({ what, value: rate, unit: '/s', peer: { name: 'SDK', value: sdk.rate }, atLeast: 1 });
}

async function overPipe(bench, ours) {
  const [echo, defaultEcho] = ECHOES;
  const servers = [
    { name: `SDK, ${HANDSHAKE}`, side: 'sdk', args: [peer('sdk-stdio')], revision: HANDSHAKE },
    { name: `SDK, ${STATELESS}`, side: 'sdk', args: [peer('sdk-stdio')], revision: STATELESS },
    { name: 'fastmcp', side: 'other', args: [peer('fastmcp'), 'stdio'], revision: HANDSHAKE },
    { name: HANDSHAKE, side: 'ours', args: ours, revision: HANDSHAKE, ...echo },
    { name: STATELESS, side: 'ours', args: ours, revision: STATELESS, ...echo },
    { name: HANDSHAKE, side: 'ours', args: ours, revision: HANDSHAKE, ...defaultEcho },
  ];
  for (const server of servers) {
    server.call = await stdioEcho(bench.start(server.args), { revision: server.revision, tool: server.id ?? 'echo' });
  }

  const plan = bench.size({ warmUpMs: 1500, rounds: 5, roundMs: 200 }, { warmUpMs: 100, rounds: 1, roundMs: 100 });
  const at = (count) =>
    compareUnderLoad(
      servers.map((server) => ({ ...server, callers: Array(count).fill(server.call) })),
      plan,
    );
  const crowded = await at(CALLERS);
  const alone = await at(1);
  report(bench, alone, { what: 'median', figure: 'median', unit: 'µs', target: { atMost: 1.3 } });
  report(bench, alone, { what: 'P99', figure: 'p99', unit: 'µs' });
  report(bench, crowded, { what: `calls at ${CALLERS} callers`, figure: 'rate', unit: '/s', target: { atLeast: 1 } });
}

/** Sets each of our figures beside the SDK's better one. */
function report(bench, results, { what, figure, unit, target }) {
  const of = (side) => results.filter((result) => result.side === side);
  const [best] = of('sdk').sort((a, b) => (a[figure] - b[figure]) * (figure === 'rate' ? -1 : 1));
  for (const { name, label, targeted, [figure]: value } of of('ours')) {
    const sdk = { name: best.name, value: best[figure] };
    bench.report({ what: `${what}, ${name}${label}`, value, unit, peer: sdk, ...(targeted && target) });
  }
  for (const { name, [figure]: value } of of('other')) bench.report({ what: `${what} of ${name}`, value, unit });
}
