import { once } from 'node:events';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { HANDSHAKE, httpEchoes, STATELESS } from '../harness/mcp.js';
import { compareUnderLoad } from '../harness/measure.js';
import { peer } from '../harness/peers.js';
import { headersForRole, startServer } from '../harness/skillyard.js';

const CALLERS = 32;
const START_TRIES = 300;
/** As an import writes it: with side effects, so that every call is recorded before it runs. */
const MANIFEST = {
  id: 'echo',
  description: 'Repeats its input.',
  filesystem: { folders: { code: 'read' } },
  mcp: { exec: 'node', args: ['${folders.code}/peers/sdk-stdio.js'], tool: 'echo' },
  input_schema: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
};

/** One stdio server, reached over HTTP through Skillyard, which confines it, and through mcp-proxy, which does not. */
export default async function gateway(bench) {
  const server = peer('sdk-stdio');
  const code = dirname(dirname(server));
  const proxy = await startProxy(bench, join(code, 'node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs'), server);
  const dir = bench.project({
    'skills/echo/skill.yaml': JSON.stringify(MANIFEST),
    'skillyard.yaml': JSON.stringify({
      roles: { caller: { allow: ['echo'] } },
      skills: { echo: { folders: { code } } },
    }),
  });
  const headers = await headersForRole(dir, 'caller');
  const { url } = await startServer(bench, dir);

  // A skill's output holds the tool's text.
  const read = (text) => JSON.parse(JSON.parse(text).text);
  const contenders = [];
  for (const target of [{ url: proxy }, { url, headers, read }]) {
    for (const revision of [HANDSHAKE, STATELESS]) {
      const callers = await httpEchoes(bench, { ...target, revision, tool: 'echo', callers: CALLERS });
      contenders.push({ name: revision, callers });
    }
  }
  const plan = bench.size({ warmUpMs: 6000, rounds: 5, roundMs: 500 }, { warmUpMs: 1500, rounds: 1, roundMs: 500 });
  const results = await compareUnderLoad(contenders, plan);
  const [fastest] = results.splice(0, 2).sort((a, b) => b.rate - a.rate);
  const beside = { name: `mcp-proxy, ${fastest.name}`, value: fastest.rate };
  for (const { name, rate } of results)
    bench.report({ what: `calls at ${CALLERS} callers, ${name}`, value: rate, unit: '/s', peer: beside, atLeast: 2 });
}

/** It cannot be asked for a free port. It is faster without the store of events that it keeps by default. */
async function startProxy(bench, program, server) {
  const holder = createServer().listen(0, '127.0.0.1');
  await once(holder, 'listening');
  const { port } = holder.address();
  await once(holder.close(), 'close');
  const options = ['--host', '127.0.0.1', '--port', String(port), '--no-eventStore'];
  const { child } = bench.start([program, ...options, '--', process.execPath, server]);
  child.stdout.resume();
  const url = `http://127.0.0.1:${port}`;
  for (let tries = 0; tries < START_TRIES; tries++) {
    if (await fetch(`${url}/ping`).catch(() => false)) return url;
    await sleep(100);
  }
  throw new Error('mcp-proxy did not start');
}
