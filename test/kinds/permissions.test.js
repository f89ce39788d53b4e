import { expect, test } from 'vitest';
import { checkManifest, kindOf } from '../../src/kinds/kinds.js';
import { permissionsOf, profileOf } from '../../src/kinds/permissions.js';

const SERVER = { npm: 'server@1.0.0', tool: 'read' };

async function toolWith(keys) {
  const text = JSON.stringify({ id: 'a', description: 'A tool.', mcp: SERVER, ...keys });
  const { manifest } = await checkManifest(Buffer.from(text));
  return { manifest, kind: kindOf(manifest).name, config: {}, allowedHosts: manifest.network_policy.allowed_hosts };
}

test('an MCP tool is a kind of its own, and is listed as code', async () => {
  const { manifest, kind } = await toolWith({});
  expect([kind, manifest.kind]).toEqual(['mcp', 'code']);
  expect(permissionsOf(manifest).mcp_server).toEqual(['npm server@1.0.0', 'tool read']);
});

test('tools of one server with the same rights may share a process', async () => {
  const other = await toolWith({
    id: 'b',
    tags: ['x'],
    side_effect: false,
    timeout_ms: 5,
    mcp: { ...SERVER, tool: 'write' },
  });
  expect(profileOf(other)).toBe(profileOf(await toolWith({})));
});

test.each([
  { mcp: { ...SERVER, args: ['--all'] } },
  { network_policy: { allowed_hosts: ['api.example.com'] } },
  { required_secrets: ['KEY'] },
  { filesystem: { scratch: true } },
  { isolation: 'shared' },
  { install_scripts: ['better-sqlite3'] },
  { limits: { memory_mb: 256 } },
])('%j shows in a review, and takes a process of its own', async (keys) => {
  const [plain, changed] = await Promise.all([toolWith({}), toolWith(keys)]);
  expect(permissionsOf(changed.manifest)).not.toEqual(permissionsOf(plain.manifest));
  expect(profileOf(changed)).not.toBe(profileOf(plain));
});
