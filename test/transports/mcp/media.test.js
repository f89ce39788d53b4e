import { expect, test } from 'vitest';
import { startServer } from '../../support/cli.js';
import { ECHO, makeProject, skill } from '../../support/project.js';
import { connectTo, createToken, LEGACY, MODERN, post, toolCall } from './fixtures.js';

const encoded = (contentMediaType) => ({ type: 'string', contentMediaType, contentEncoding: 'base64' });

const DECLARED = {
  type: 'object',
  properties: {
    pictures: { type: 'array', items: { $ref: '#/$defs/picture' } },
    sound: { anyOf: [{ type: 'null' }, encoded('audio/wav')] },
    drawing: encoded('image/svg+xml'),
    table: { type: 'string', contentMediaType: 'text/csv' },
  },
  $defs: { picture: encoded('image/png') },
};

const MAKE_FILES = `module.exports = ({ wanted }, { files }) => Promise.all(wanted.map(async ({ name, type, size }) => {
  const file = await files.create({ name, type });
  await require('node:stream/promises').pipeline([Buffer.alloc(size, 'a')], file);
  return file.ref;
}));`;

test('only the output schema makes a string into an image, a sound or a resource', async () => {
  const { url } = await startServer(
    makeProject(skill('declared', ECHO, { output_schema: DECLARED }), skill('echo', ECHO)),
  );
  const output = { pictures: ['AAAA\nBBBB', 'not base64!'], sound: 'CCCC', drawing: 'DDDD', table: 'a,b' };
  for (const era of [LEGACY, MODERN]) {
    const client = await connectTo(`${url}/mcp`, era);
    const { content, structuredContent, _meta } = await client.callTool({ name: 'declared', arguments: output });
    expect(structuredContent).toBeUndefined();
    expect(_meta['skillyard/output']).toEqual(output);
    expect(JSON.parse(content[0].text).pictures).toEqual(['[attachment 1: image/png]', 'not base64!']);
    expect(content.slice(1)).toMatchObject([
      { type: 'image', mimeType: 'image/png', data: 'AAAABBBB' },
      { type: 'audio', mimeType: 'audio/wav', data: 'CCCC' },
      { type: 'resource', resource: { mimeType: 'image/svg+xml', blob: 'DDDD' } },
      { type: 'resource', resource: { mimeType: 'text/csv', text: 'a,b' } },
    ]);
    const lookalike = { content: [{ type: 'image', mimeType: 'image/png', data: 'AAAA' }], isError: true };
    const plain = await client.callTool({ name: 'echo', arguments: lookalike });
    expect(plain.content).toEqual([{ type: 'text', text: JSON.stringify(lookalike) }]);
    expect(plain.isError).toBeUndefined();
  }
});

test('files come inline or as links, to their owner alone', async () => {
  const dir = makeProject(skill('make', MAKE_FILES), skill('echo', ECHO), {
    'skillyard.yaml': "roles: { user: { allow: ['*'] } }\n",
  });
  const token = await createToken(dir, 'stranger', 'user');
  const { url } = await startServer(dir);
  const wanted = [
    { name: 'small.png', type: 'image/png', size: 3 },
    { name: 'small.wav', type: 'audio/wav', size: 3 },
    { name: 'large.png', type: 'image/png', size: 1_100_000 },
    { name: 'table.csv', type: 'text/csv', size: 3 },
    { name: 'huge.bin', type: 'application/octet-stream', size: 7_000_000 },
  ];
  const client = await connectTo(`${url}/mcp`, MODERN);
  const { content, _meta } = await client.callTool({ name: 'make', arguments: { wanted } });
  const refs = _meta['skillyard/output'];
  expect(content.slice(1), content[0].text).toMatchObject([
    { type: 'image', data: 'YWFh' },
    { type: 'audio', data: 'YWFh' },
    ...[2, 3, 4].map((at) => ({
      type: 'text',
      text: `${refs[at]} is the file "${wanted[at].name}" (${wanted[at].type}, ${wanted[at].size} bytes).`,
    })),
    { type: 'text', text: expect.stringMatching(/"huge.bin": http:.*\/v1\/file-links\//) },
  ]);
  const read = async (reader, uri) => (await reader.readResource({ uri })).contents[0];
  expect(Buffer.from((await read(client, refs[2])).blob, 'base64')).toHaveLength(1_100_000);
  expect(await read(client, refs[3])).toMatchObject({ mimeType: 'text/csv', text: 'aaa' });
  await expect(read(client, refs[4])).rejects.toThrow(/TOO_LARGE/);

  const stranger = await connectTo(`${url}/mcp`, LEGACY, { token });
  await expect(read(stranger, refs[3])).rejects.toThrow(/not found/);
  expect((await stranger.callTool({ name: 'echo', arguments: { refs } })).content).toHaveLength(1);

  const oldest = await post(url, toolCall(1, 'echo', { refs }), { 'mcp-protocol-version': '2024-11-05' });
  expect(oldest.messages[0].result.content.map(({ type }) => type)).toEqual([
    'text',
    'image',
    ...Array(5).fill('text'),
  ]);
});
