import { expect, test, vi } from 'vitest';
import { ADMIN_TOKEN, spawnCli, startServer } from '../../support/cli.js';
import { makeProject, skill } from '../../support/project.js';

const CODE = `export default async () => {
  for (let line = 0; line < 200; line++) console.log('x'.repeat(4000));
  return {};
};`;
const IDS = Array.from({ length: 8 }, (_, index) => `noisy-${index}`);
const PATIENCE = { timeout: 20_000 };

// In TypeScript, since the compiler inherits stderr. Several, since each skill's logging has a limit of its own.
function noisyProject() {
  const files = IDS.map((id) => {
    const manifest = `skills/${id}/skill.yaml`;
    return {
      [manifest]: skill(id, '', { side_effect: false })[manifest],
      [`skills/${id}/index.ts`]: `// ${id}\n${CODE}`,
    };
  });
  return makeProject(...files);
}

test('a server whose stderr nobody reads goes on, counts the lines that it drops, and says so later', async () => {
  const { child, output, request, url } = await startServer(noisyProject());
  child.stderr.pause();
  for (const id of IDS) expect((await request('POST', `/v1/skills/${id}/call`, {})).body.ok).toBe(true);
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  const metrics = await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
  expect(await metrics.text()).toMatch(/^skillyard_log_lines_dropped_total [1-9]/m);
  child.stderr.resume();
  await vi.waitFor(() => expect(output.stderr.slice(-1000)).toMatch(/\d+ log lines were dropped/), PATIENCE);
});

test('so does MCP over stdio', async () => {
  const { child, output } = spawnCli(noisyProject(), ['mcp']);
  child.stderr.pause();
  const send = (id, method, params) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
  send(0, 'initialize', {
    protocolVersion: '2025-06-18',
    capabilities: {},
    clientInfo: { name: 'test', version: '1' },
  });
  for (const name of IDS) {
    send(name, 'tools/call', { name, arguments: {} });
    await vi.waitFor(() => expect(output.stdout).toContain(`"id":"${name}"`), PATIENCE);
  }
  child.stderr.resume();
  await vi.waitFor(() => expect(output.stderr.slice(-1000)).toMatch(/\d+ log lines were dropped/), PATIENCE);
});
