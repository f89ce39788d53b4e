import { setTimeout as delay } from 'node:timers/promises';
import { listeningUrl } from '../harness/http.js';
import { HANDSHAKE, httpCallers } from '../harness/mcp.js';
import { load, median } from '../harness/measure.js';
import { peer } from '../harness/peers.js';
import { treeCpuMs } from '../harness/proc.js';
import { settings } from '../harness/skills.js';
import { headersForUsers, post, startServer } from '../harness/skillyard.js';
import { download, echo, group, keyOf, rows, wrapper } from '../work/calls.js';
import { FUNCTIONS } from '../work/functions.js';

const TEAM = 'team';
const READ_ONLY = { side_effect: false };

/** Where no manifest is given, the skill has the default one: it may have side effects. */
const PARTS = {
  download: { what: 'download 32 MB', ...download(32e6), callers: 1, manifest: READ_ONLY, atLeast: 0.9 },
  'slow-api': { what: 'an API that takes 500 ms', ...wrapper(500), callers: 200, roundMs: 2500, atLeast: 0.9 },
  group: { what: 'parse and group 50,000 rows', ...group(50_000), callers: 4, manifest: READ_ONLY, atLeast: 1.5 },
  wrapper: { what: 'a small API wrapper', ...wrapper(0), callers: 32, atLeast: 1.5 },
  rows: { what: 'return 500 rows', ...rows(500), callers: 32, manifest: READ_ONLY, atLeast: 1 },
  echo: { what: 'echo', ...echo, callers: 32, atLeast: 3 },
  'read-wrapper': { what: 'a small API wrapper', ...wrapper(0), callers: 32, manifest: READ_ONLY, atLeast: 2 },
  'read-echo': { what: 'echo', ...echo, callers: 32, manifest: READ_ONLY, atLeast: 4 },
  users: { what: '100 users in turn, each with a secret', ...wrapper(0), callers: 4, users: 100, atLeast: 1 },
  'same-echo': { what: 'echo of one text', ...echo, input: () => ({ text: 'the same' }), callers: 32 },
  'small-download': { what: 'download 200 kB', ...download(200e3), callers: 8, manifest: READ_ONLY },
  'small-group': { what: 'parse and group 2,000 rows', ...group(2000), callers: 16 },
  'many-rows': { what: 'return 8,000 rows', ...rows(8000), callers: 4 },
  'quick-api': { what: 'an API that takes 40 ms', ...wrapper(40), callers: 50 },
};
// These two start a process for each caller, which outlasts the usual warm-up.
for (const name of ['slow-api', 'users'])
  PARTS[`settled-${name}`] = { ...PARTS[name], what: `${PARTS[name].what}, after 25 s`, warmUpMs: 25_000 };

/** The same function behind Skillyard and behind fastmcp, over MCP on HTTP. Each part starts both servers anew. */
export default async function realWork(bench) {
  const api = await listeningUrl(bench.start([peer('api')]));
  for (const [, part] of bench.chosen(PARTS)) {
    const sides = [await startSkillyard(bench, part, api), await startFastmcp(bench, part)];
    for (const side of sides) side.callers = await connect(bench, side, part, api);
    const [ours, theirs] = await measure(bench, sides, part);
    for (const { stop } of sides) await stop();
    const what = `${part.what}, ${part.callers} at once, ${part.manifest ? 'read-only' : 'default manifest'}`;
    const row = (figure) => ({ value: ours[figure], peer: { name: 'fastmcp', value: theirs[figure] } });
    bench.report({ what, ...row('rate'), unit: '/s', atLeast: part.atLeast });
    bench.report({ what: '  while it warms up', ...row('coldRate'), unit: '/s' });
    bench.report({ what: '  CPU time of a call', ...row('cpu'), unit: 'µs' });
  }
}

async function measure(bench, sides, { roundMs = 1000, warmUpMs = Math.max(5000, roundMs * 4) }) {
  const plan = bench.size({ warmUpMs, rounds: 5 }, { warmUpMs: 2000, rounds: 1 });
  const results = [];
  for (const side of sides) results.push({ ...side, cold: await load(side.callers, plan.warmUpMs), rounds: [] });
  for (let round = 0; round < plan.rounds; round++) {
    for (const { callers, pid, rounds } of round % 2 ? results.toReversed() : results) {
      await delay(100);
      const [cpuBefore, start] = [treeCpuMs(pid), performance.now()];
      const { rate } = await load(callers, roundMs);
      const calls = (rate * (performance.now() - start)) / 1000;
      rounds.push({ rate, cpu: ((treeCpuMs(pid) - cpuBefore) * 1000) / calls });
    }
  }
  return results.map(({ cold, rounds }) => ({
    coldRate: cold.rate,
    rate: median(rounds.map(({ rate }) => rate)),
    cpu: median(rounds.map(({ cpu }) => cpu)),
  }));
}

/** With `users`, each caller has an equal share of them, and makes each of its calls as the next one. */
async function connect(bench, { url, users }, { tool, callers, input, check }, api) {
  const open = ({ headers, name }) => {
    const work = { input: (id) => input(id, api), check: (text, sent) => check(text, sent, name) };
    const count = users.length > 1 ? 1 : callers;
    return httpCallers(bench, { url, headers, revision: HANDSHAKE, tool, callers: count, work });
  };
  // All at once, since fastmcp takes a second over each handshake.
  const ofUsers = (await Promise.all(users.map(open))).flat();
  return Array.from({ length: callers }, (_, caller) => {
    const own = ofUsers.filter((_call, index) => index % callers === caller);
    let turn = 0;
    return () => own[turn++ % own.length]();
  });
}

async function startSkillyard(bench, { tool, manifest, users }, api) {
  const { input, execute } = FUNCTIONS[tool];
  const dir = bench.project(settings({ roles: { caller: { allow: [tool] } } }), {
    [`skills/${tool}/index.js`]: `export default ${execute};\n`,
    [`skills/${tool}/skill.yaml`]: JSON.stringify({
      id: tool,
      description: `Does the work "${tool}".`,
      input_schema: input,
      ...manifest,
      ...('url' in input.properties && { network_policy: { allowed_hosts: [new URL(api).host] } }),
      ...(tool === 'wrapper' && { required_secrets: ['API_KEY'] }),
    }),
  });
  const names = namesOf(users);
  const callers = (await headersForUsers(dir, 'caller', names)).map((headers, at) => ({ name: names[at], headers }));
  const server = await startServer(bench, dir);
  if (tool === 'wrapper')
    await post(server.url, server.headers, '/v1/secrets/API_KEY', { value: keyOf(TEAM), skill: tool });
  for (const { headers, name } of users ? callers : [])
    await post(server.url, headers, '/v1/me/secrets/API_KEY', { value: keyOf(name) });
  return { ...server, users: callers };
}

async function startFastmcp(bench, { tool, users }) {
  const started = bench.start([peer('fastmcp'), 'http', ...(tool === 'wrapper' ? ['keys'] : [])]);
  const callers = namesOf(users).map((name) => ({ name, headers: { 'x-api-key': keyOf(name) } }));
  return { url: await listeningUrl(started), pid: started.child.pid, stop: started.stop, users: callers };
}

function namesOf(users) {
  return users ? Array.from({ length: users }, (_, index) => `user-${index}`) : [TEAM];
}
