import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { startServer } from '../support/cli.js';
import { makeProject } from '../support/project.js';

const TEXT = 'x'.repeat(3_000_000);
const BODIES = { '/text': JSON.stringify({ text: TEXT }), '/lists': `[${'[],'.repeat(3_000_000)}0]` };

test('large replies of an http skill wait for room and arrive whole, and too many values are refused', async () => {
  const upstream = createServer(({ url }, response) => {
    response.writeHead(200, { 'content-type': 'application/json' }).end(BODIES[url]);
  });
  await once(upstream.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void upstream.close());
  const host = `127.0.0.1:${upstream.address().port}`;
  const skills = ['text', 'lists'].map((id) => ({
    [`skills/${id}/skill.yaml`]: stringify({
      id,
      description: 'Gets a large reply.',
      network_policy: { allowed_hosts: [host] },
      http: { method: 'GET', url: `http://${host}/${id}`, reply: 'json' },
    }),
  }));
  // With this heap, a caller has room for one such reply at a time.
  const env = { NODE_OPTIONS: '--max-old-space-size=192' };
  const { request } = await startServer(makeProject(...skills), [], { env });
  const call = async (id) => (await request('POST', `/v1/skills/${id}/call`, {})).body;
  for (const { output, error } of await Promise.all(Array(6).fill('text').map(call))) {
    expect(error ?? output.text === TEXT).toBe(true);
  }
  expect((await call('lists')).error).toMatchObject({ code: 'TOO_LARGE', details: { max_values: 2_097_152 } });
});
