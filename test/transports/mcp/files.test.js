import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, startServer } from '../../support/cli.js';
import { makeProject, skill } from '../../support/project.js';
import { connect, connectTo, createToken, LEGACY, MODERN } from './fixtures.js';

const UPPER = skill(
  'upper',
  `module.exports = async ({ files: refs, name }, { files }) => Promise.all(refs.map(async (ref) => {
    const about = await files.describe(ref);
    const text = await require('node:stream/consumers').text(files.open(ref));
    const file = await files.create({ name: name ?? about.name, type: about.type });
    await require('node:stream/promises').pipeline([text.toUpperCase()], file);
    return { out: file.ref, name: about.name, type: about.type, text };
  }));`,
  {
    input_schema: {
      type: 'object',
      properties: { files: { type: 'array', items: { type: 'string', format: 'file' } }, name: { type: 'string' } },
    },
  },
);
const textOf = ({ content }) => content.flatMap(({ text }) => text ?? []).join('\n');

test('--folder takes paths inside it and data: URIs, and saves beside what is there', async () => {
  const home = realpathSync(
    makeProject({ 'shared/a.txt': 'mine', 'shared/.env': 'secret', 'outside/b.txt': 'secret' }),
  );
  const folder = join(home, 'shared');
  symlinkSync('../outside', join(folder, 'door'));
  symlinkSync('../outside/b.txt', join(folder, 'b.txt'));
  symlinkSync('../outside/planted.txt', join(folder, 'a-2.txt'));
  execFileSync('mkfifo', [join(folder, 'pipe')]);
  const client = await connect(makeProject(UPPER), 'stdio', MODERN, { args: ['--folder', folder] });
  const upper = (files, name, _meta) => client.callTool({ name: 'upper', arguments: { files, name }, _meta });
  expect((await client.listTools()).tools).toMatchObject([{ description: expect.stringContaining(folder) }]);

  const keyed = () => upper(['a.txt'], undefined, { 'skillyard/idempotency-key': 'k' });
  for (const result of [await keyed(), await keyed()]) expect(textOf(result)).toContain(`saved as ${folder}/a-3.txt`);
  expect(['a.txt', 'a-3.txt'].map((name) => readFileSync(join(folder, name), 'utf8'))).toEqual(['mine', 'MINE']);
  expect(existsSync(join(home, 'outside/planted.txt'))).toBe(false);
  expect(textOf(await upper([join(folder, 'a.txt')], '../.npmrc'))).toContain(`saved as ${folder}/_.npmrc`);
  for (const path of [
    '../outside/b.txt',
    join(home, 'outside/b.txt'),
    'door/b.txt',
    'b.txt',
    '.env',
    'pipe',
    '',
    'none',
  ])
    expect(textOf(await upper([path])), path).toMatch(/^INVALID_INPUT: files\[0\]: .* is not a readable file in/);

  const { _meta } = await upper(['data:text/csv;base64,YS\nxi', 'DATA:;name=%E5%91%A8.md,周 %41 5%']);
  expect(_meta['skillyard/output']).toMatchObject([
    { name: expect.stringMatching(/^file-\w{8}\.csv$/), type: 'text/csv', text: 'a,b' },
    { name: '周.md', type: 'text/markdown', text: '周 A 5%' },
  ]);
  for (const uri of ['data:;base64,YS...', 'data:;base64,YSxiY', 'data:text/plain'])
    expect(textOf(await upper([uri]))).toMatch(/^INVALID_INPUT: files\[0\]: This data: URI/);
});

test('over HTTP, a link serves one upload or one download for whoever asked', async () => {
  const dir = makeProject(UPPER, { 'skillyard.yaml': "roles: { user: { allow: ['*'] } }\n" });
  const token = await createToken(dir, 'ann', 'user');
  const { url } = await startServer(dir);
  const [ann, other] = [await connectTo(`${url}/mcp`, MODERN, { token }), await connectTo(`${url}/mcp`, LEGACY)];
  const link = (client, input) => client.callTool({ name: 'CreateFileLink', arguments: input });
  expect((await ann.listTools()).tools.map(({ name }) => name)).toEqual(['upper', 'CreateFileLink']);

  const up = (await link(ann, { upload: 'a.csv' })).structuredContent;
  expect((await fetch(up.url)).status).toBe(404);
  const puts = await Promise.all([1, 2, 3].map(() => fetch(up.url, { method: 'PUT', body: Buffer.from('a,b') })));
  expect(puts.map(({ status }) => status).sort((a, b) => a - b)).toEqual([201, 404, 404]);
  expect(textOf(await link(other, { download: up.ref }))).toMatch(/^NOT_FOUND/);

  const result = await ann.callTool({ name: 'upper', arguments: { files: [up.ref] } });
  expect(result._meta['skillyard/output']).toMatchObject([{ name: 'a.csv', type: 'text/csv' }]);
  const [down] = /http:\S+/.exec(textOf(result));
  expect((await fetch(down, { method: 'PUT', body: 'x' })).status).toBe(404);
  expect((await fetch(down, { method: 'HEAD' })).status).toBe(200);
  expect(await (await fetch(down)).text()).toBe('A,B');
  expect((await fetch(down)).status).toBe(404);

  const late = (await link(ann, { download: up.ref })).structuredContent;
  const [id] = /(?<="id": ?")[^"]+(?="[^{}]*"ann")/.exec((await runCli(dir, ['token', 'list', '--json'])).stdout);
  await runCli(dir, ['token', 'revoke', id]);
  expect((await fetch(late.url)).status).toBe(404);
});
