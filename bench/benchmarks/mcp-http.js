import { listeningUrl } from '../harness/http.js';
import { HANDSHAKE, httpEchoes, STATELESS } from '../harness/mcp.js';
import { compareUnderLoad } from '../harness/measure.js';
import { peer } from '../harness/peers.js';
import { ECHO_SKILLS, ECHOES, skill } from '../harness/skills.js';
import { headersForRole, startServer } from '../harness/skillyard.js';

const CALLERS = 32;
/** It tells the cost of recording each call from that of giving it a process to itself. */
const SHARING = { id: 'echo-sharing', label: ', side effects, 64 calls a process' };
const SHARING_SKILL = skill(SHARING.id, { manifest: { side_effect: true, limits: { calls_per_process: 64 } } });
const SKILLS = [...ECHOES, SHARING];
const ROLES = { caller: { allow: ['group:finance', ...SKILLS.map(({ id }) => id)], deny: ['tag:hidden', 'salary-*'] } };
const PEERS = [
  { name: 'SDK, session', args: ['sdk-http', 'session'], revision: HANDSHAKE },
  { name: 'SDK, stateless', args: ['sdk-http', 'stateless'], revision: STATELESS },
  { name: 'fastmcp', args: ['fastmcp', 'http'], revision: HANDSHAKE },
  { name: 'bare node:http', args: ['bare-http'], revision: STATELESS },
];

export default async function mcpHttp(bench) {
  const contenders = [];
  for (const { name, args, revision } of PEERS) {
    const url = await listeningUrl(bench.start(args.with(0, peer(args[0]))));
    contenders.push({ name, callers: await httpEchoes(bench, { url, revision, tool: 'echo', callers: CALLERS }) });
  }
  const dir = bench.project(ECHO_SKILLS, SHARING_SKILL, { 'skillyard.yaml': JSON.stringify({ roles: ROLES }) });
  const headers = await headersForRole(dir, 'caller');
  const { url } = await startServer(bench, dir);
  for (const { id, label, targeted } of SKILLS) {
    for (const revision of id === SHARING.id ? [HANDSHAKE] : [HANDSHAKE, STATELESS]) {
      const callers = await httpEchoes(bench, { url, headers, revision, tool: id, callers: CALLERS });
      contenders.push({ name: `${revision}${label}`, callers, targeted, sharing: id === SHARING.id });
    }
  }

  const plan = bench.size({ warmUpMs: 6000, rounds: 5, roundMs: 500 }, { warmUpMs: 200, rounds: 1, roundMs: 200 });
  const results = await compareUnderLoad(contenders, plan);
  const peers = results.splice(0, PEERS.length);
  const ceiling = peers.pop();
  peers.sort((a, b) => b.rate - a.rate);
  const [fastest] = peers;
  for (const { name, rate, p99, targeted, sharing } of results) {
    bench.report({
      what: `calls at ${CALLERS} callers, ${name}`,
      value: rate,
      unit: '/s',
      peer: { name: fastest.name, value: fastest.rate },
      atLeast: sharing ? undefined : targeted ? 4 : 3,
    });
    const peerP99 = { name: fastest.name, value: fastest.p99 };
    bench.report({ what: `P99, ${name}`, value: p99, unit: 'µs', peer: peerP99, atMost: targeted ? 1 : undefined });
  }
  const beside = { name: fastest.name, value: fastest.rate };
  bench.report({ what: `the ceiling: ${ceiling.name}`, value: ceiling.rate, unit: '/s', peer: beside });
  for (const { name, rate } of peers.slice(1)) bench.report({ what: `slower peer: ${name}`, value: rate, unit: '/s' });
}
