import { listeningUrl } from '../harness/http.js';
import { HANDSHAKE, httpEchoes, STATELESS } from '../harness/mcp.js';
import { compareUnderLoad } from '../harness/measure.js';
import { peer } from '../harness/peers.js';
import { ECHO_SKILLS, ECHOES } from '../harness/skills.js';
import { headersForRole, startServer } from '../harness/skillyard.js';

const CALLERS = 32;
const ROLES = { caller: { allow: ['group:finance', ...ECHOES.map(({ id }) => id)], deny: ['tag:hidden', 'salary-*'] } };
const PEERS = [
  { name: 'SDK, session', args: ['sdk-http', 'session'], revision: HANDSHAKE },
  { name: 'SDK, stateless', args: ['sdk-http', 'stateless'], revision: STATELESS },
  { name: 'fastmcp', args: ['fastmcp', 'http'], revision: HANDSHAKE },
];

export default async function mcpHttp(bench) {
  const contenders = [];
  for (const { name, args, revision } of PEERS) {
    const url = await listeningUrl(bench.start(args.with(0, peer(args[0]))));
    contenders.push({ name, callers: await httpEchoes(bench, { url, revision, tool: 'echo', callers: CALLERS }) });
  }
  const dir = bench.project(ECHO_SKILLS, { 'skillyard.yaml': JSON.stringify({ roles: ROLES }) });
  const headers = await headersForRole(dir, 'caller');
  const { url } = await startServer(bench, dir);
  for (const { id, label, targeted } of ECHOES) {
    for (const revision of [HANDSHAKE, STATELESS]) {
      const callers = await httpEchoes(bench, { url, headers, revision, tool: id, callers: CALLERS });
      contenders.push({ name: `${revision}${label}`, callers, targeted });
    }
  }

  const plan = bench.size({ warmUpMs: 6000, rounds: 5, roundMs: 500 }, { warmUpMs: 200, rounds: 1, roundMs: 200 });
  const results = await compareUnderLoad(contenders, plan);
  const peers = results.splice(0, PEERS.length).sort((a, b) => b.rate - a.rate);
  const [fastest] = peers;
  for (const { name, rate, p99, targeted } of results) {
    bench.report({
      what: `calls at ${CALLERS} callers, ${name}`,
      value: rate,
      unit: '/s',
      peer: { name: fastest.name, value: fastest.rate },
      atLeast: targeted ? 4 : 3,
    });
    const peerP99 = { name: fastest.name, value: fastest.p99 };
    bench.report({ what: `P99, ${name}`, value: p99, unit: 'µs', peer: peerP99, atMost: targeted ? 1 : undefined });
  }
  for (const { name, rate } of peers.slice(1)) bench.report({ what: `slower peer: ${name}`, value: rate, unit: '/s' });
}
