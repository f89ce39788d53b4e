import { dirname } from 'node:path';
import { HANDSHAKE, httpEchoes, STATELESS } from '../harness/mcp.js';
import { compareUnderLoad } from '../harness/measure.js';
import { peer, startProxy } from '../harness/peers.js';
import { headersForRole, startServer } from '../harness/skillyard.js';

const CALLERS = 32;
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
  const proxy = await startProxy(bench, server);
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
