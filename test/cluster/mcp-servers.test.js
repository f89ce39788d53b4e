import { expect, test } from 'vitest';
import { NOTEBOOK_SETTINGS, notebookFiles } from '../kinds/mcp/notebook.js';
import { connectTo, LEGACY, MODERN, until } from '../transports/mcp/fixtures.js';
import { startRoundRobin } from './any-node-proxy.js';
import { startCluster } from './support/cluster.js';

test("a caller's calls reach its one process from every node, until that node stops", async () => {
  // A side effect would go on after its caller has only disconnected.
  const files = notebookFiles((tool) => ({ side_effect: tool !== 'hang' }));
  const cluster = await startCluster({ files, settings: NOTEBOOK_SETTINGS });
  const [a, b, first] = await Promise.all([cluster.serve(), cluster.serve(), cluster.worker()]);
  const proxy = await startRoundRobin([a, b]);
  const clients = [];
  for (const era of [LEGACY, MODERN]) {
    const client = await connectTo(`${proxy.url}/mcp`, era, { capabilities: { elicitation: {} } });
    client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: { name: era } }));
    clients.push(client);
  }
  const [legacy, modern] = clients;
  const call = (client, name, options) => client.callTool({ name, arguments: {} }, options);
  const add = async () => Number((await call(modern, 'notes-add')).structuredContent.text);

  expect(await add()).toBe(1);
  await cluster.worker();
  const counts = await Promise.all(Array.from({ length: 30 }, add));
  expect(counts.sort((x, y) => x - y)).toEqual(Array.from({ length: 30 }, (_, at) => at + 2));
  // A server node reads a resource itself, so this is sure to be relayed.
  expect((await legacy.readResource({ uri: 'notes+note://count' })).contents[0].text).toBe('31');

  for (const era of [LEGACY, MODERN, LEGACY, MODERN]) {
    const { structuredContent } = await call(era === LEGACY ? legacy : modern, 'notes-greet');
    expect(structuredContent.text).toBe(`${era} ${era}`);
  }
  for (const cancelled of [1, 2]) {
    const controller = new AbortController();
    const options = { signal: controller.signal, onprogress: () => controller.abort() };
    await expect(call(modern, 'notes-hang', options)).rejects.toThrow(/abort/i);
    await until(async () =>
      expect((await call(modern, 'notes-peek')).structuredContent.data.cancelled).toBe(cancelled),
    );
  }

  first.child.kill('SIGKILL');
  await first.exited;
  const { structuredContent, _meta } = await call(modern, 'notes-add');
  expect([structuredContent.text, _meta['skillyard/degraded']]).toEqual(['1', { reason: 'server_restarted' }]);
});
