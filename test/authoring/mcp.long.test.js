import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { importMcp } from '../../src/authoring/mcp/import-mcp.js';
import { DEFAULT_SETTINGS } from '../../src/config/settings.js';
import { checkManifest } from '../../src/kinds/kinds.js';
import { Cancellation } from '../../src/core/cancellation.js';
import { startRegistry } from '../catalog/registry.js';
import { runCli } from '../support/cli.js';
import { makeProject, writeFiles } from '../support/project.js';
import { hasPip, startIndex } from '../support/python.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { importFrom } from './mcp/import-from.js';

const SERVER = readFileSync(new URL('mcp/server.cjs', import.meta.url), 'utf8');
const PYTHON_SERVER = `import json, sys
def main():
    print("a stray line")
    for message in map(json.loads, sys.stdin):
        result = {"tools": [{"name": "get_args", "inputSchema": {"type": "object"}}], "content": [{"type": "text", "text": sys.argv[1]}]}
        if "id" in message: print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}))
`;

test('the tools of an npm server become skills that share a process where their rights are the same', async () => {
  const { requests } = await startRegistry([{ name: 'shop-mcp', version: '1.2.3', bin: 'index.js', code: SERVER }]);
  const dir = makeProject();
  const imported = await runCli(dir, ['import', 'mcp', 'npm:shop-mcp', '--secret', 'KEY=SHOP_KEY', '--json']);
  expect(JSON.parse(imported.stdout)).toMatchObject({ package: 'shop-mcp@1.2.3', skipped: [] });
  requests.length = 0;
  const pathOf = (id) => `skills/shop/${id}/skill.yaml`;
  const who = readFileSync(join(dir, pathOf('shop-who-am-i')), 'utf8');
  const copy = (id, more = '') => ({ [pathOf(id)]: who.replace('shop-who-am-i', id) + more });
  writeFiles(dir, {
    ...copy('twin'),
    ...copy('keyed'),
    ...copy('ungranted'),
    ...copy('online', 'network_policy: { allowed_hosts: [a.test] }'),
  });

  const { runtime, call, logs } = await openProject(dir);
  const secrets = await runtime.secrets.ofProject();
  await secrets.set(OPERATOR, 'SHOP_KEY', 'the-shared-key');
  for (const skill of ['shop-who-am-i', 'shop-picture', 'shop-fail', 'shop-wait', 'twin', 'online'])
    await secrets.grant(OPERATOR, 'SHOP_KEY', skill);
  await secrets.set(OPERATOR, 'SHOP_KEY', 'another-key', 'keyed');

  const { output } = await call('shop-who-am-i');
  expect(output).toEqual({ data: { pid: expect.any(Number), args: [], keyLength: 14 } });
  // It runs from what the import installed.
  expect(requests).toEqual([]);
  expect((await call('twin')).output).toEqual(output);
  expect((await call('online')).output.data.pid).not.toBe(output.data.pid);
  expect((await call('keyed')).output.data.keyLength).toBe(11);
  expect((await call('ungranted')).error.code).toBe('SECRET_MISSING');

  const picture = (await call('shop-picture')).output;
  expect(picture.text).not.toContain('the-shared-key');
  expect([...(await buffer(await runtime.files.read(OPERATOR, picture.files[0])))]).toEqual([1, 2, 3]);
  // The server calls it read-only, which earns it no retry.
  expect(await call('shop-fail')).toMatchObject({
    attempts: 1,
    error: { message: expect.stringContaining('out of stock'), retryable: false },
  });

  const cancellation = new Cancellation();
  const stopped = await call('shop-wait', {}, { cancellation, onProgress: () => cancellation.cancel('cancelled') });
  expect(stopped.error).toMatchObject({ code: 'OUTCOME_UNKNOWN', details: { cause: 'CANCELLED' } });
  await vi.waitFor(() => expect(logs).toContainEqual(expect.objectContaining({ message: 'told to stop' })));
});

test.runIf(hasPip())('a PyPI server runs too', async () => {
  const index = startIndex();
  index.addWheel('tick', { 'tick.py': '' });
  index.addWheel(
    'clock',
    { 'clock.py': PYTHON_SERVER },
    { metadata: 'Requires-Dist: tick\n', entryPoints: '[console_scripts]\nclock = clock:main\n' },
  );
  const dir = makeProject();
  await expect(importFrom(dir, ['pypi:clock', '--with', 'tick==2.0'])).resolves.toMatchObject({
    error: { message: expect.stringContaining('tick') },
  });
  expect((await importFrom(dir, ['pypi:clock', '--with', 'tick<2', '--', 'utc'])).package).toBe('clock==1.0');
  expect(readFileSync(join(dir, 'skills/clock/clock-get-args/skill.yaml'), 'utf8')).toContain('with: [ tick==1.0 ]');
  // It runs from what the import installed.
  rmSync(index.dir, { recursive: true });
  const { call, logs } = await openProject(dir, { longLived: false });
  expect((await call('clock-get-args')).output).toEqual({ text: 'utc' });
  expect(logs.map(({ message }) => message)).toContain('a stray line');
});

test.runIf(hasPip())('the fetch server finds no npm, though its manifest sets no PATH', async () => {
  const code = PYTHON_SERVER.replace('sys.argv[1]', 'repr(__import__("os").environ["PATH"])');
  const entryPoints = '[console_scripts]\nmcp-server-fetch = fetcher:main\n';
  startIndex().addWheel('mcp_server_fetch', { 'fetcher.py': code }, { entryPoints });
  const mcp = { pypi: 'mcp_server_fetch==1.0', tool: 'get_args' };
  const manifest = { id: 'fetch', description: 'Fetches.', mcp, input_schema: { type: 'object' } };
  const dir = makeProject({ 'skills/fetch/skill.yaml': JSON.stringify(manifest) });
  const { call } = await openProject(dir, { longLived: false });
  expect(await call('fetch')).toMatchObject({ output: { text: "''" } });
});

test('a new import keeps edits, and gives no folder to another package', async () => {
  const dir = makeProject();
  const tools = ['a_b', 'aB', 'c', '../天气'].map((name) => ({
    name,
    description: 'x\nid: y',
    inputSchema: { type: 'object' },
  }));
  const run = (source, version, options = {}) =>
    importMcp(dir, source, { prefix: 'p', ...options }, DEFAULT_SETTINGS, {
      callIn: async () => ({ ok: true, output: { version, tools } }),
    });
  const { skills } = await run('npm:one', '1.0.0');
  expect(new Set(skills.map(({ id }) => id)).size).toBe(4);
  appendFileSync(join(dir, skills[2].folder, 'skill.yaml'), 'side_effect: false\n');
  expect((await run('npm:one', '2.0.0')).skills.map(({ status }) => status)).toEqual([
    'updated',
    'updated',
    'kept',
    'updated',
  ]);
  expect((await run('npm:two', '1.0.0')).skipped).toHaveLength(3);
  await expect(run('npm:one', '1.0.0', { tool: ['d'] })).rejects.toThrow('no tool "d"');
  for (const source of ['one', 'npm:../one', 'npm:one@git+https://a.test/a', 'pypi:-e .'])
    await expect(run(source, '1.0.0')).rejects.toThrow('npm:NAME');
});

test.each([
  [{ tool: 't' }, 'needs one of "npm"'],
  [{ npm: 'a@1.0.0', headers: {} }, 'does not go with'],
  [{ pypi: 'a==1', with: ['-e .'] }, 'not a package from the index'],
  [{ exec: '/usr/bin/node' }, 'must start with ${folders.NAME}'],
  [{ exec: 'node', args: ['${folders.code}/a.js'] }, 'not declared'],
  [{ url: 'http://example.com/mcp' }, 'must start with https'],
  [{ url: 'https://${secrets.A}/mcp' }, 'must start with https'],
  [{ npm: 'a@^1', tool: 't' }, 'not pinned'],
  [{ pypi: 'a', tool: 't' }, 'not pinned'],
  [{ npm: 'a@1.0.0', env: { A: '${secrets.B}' } }, 'not declared'],
  [{ npm: 'a@1.0.0', env: { A: '${HOME}' } }, 'Only a secret'],
])('the manifest refuses %j', async (mcp, words) => {
  const { problems } = await checkManifest(Buffer.from(JSON.stringify({ id: 'a', description: 'a', mcp })));
  expect(problems[0].message).toContain(words);
});

test.runIf(process.env.SKILLYARD_TEST_REGISTRIES).each([
  ['npm:@modelcontextprotocol/server-everything@2026.8.31', 'everything-echo', { message: 'hi' }, { text: 'Echo: hi' }],
  ['pypi:mcp-server-time@2026.10.19', 'time-get-current-time', { timezone: 'UTC' }, { data: { timezone: 'UTC' } }],
])('the published %s answers', { timeout: 180_000 }, async (source, id, input, output) => {
  const dir = makeProject();
  expect((await runCli(dir, ['import', 'mcp', source])).status).toBe(0);
  const { call } = await openProject(dir, { longLived: false });
  expect(await call(id, input)).toMatchObject({ output });
});
