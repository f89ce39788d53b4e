import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { ADMIN_TOKEN, startServer } from '../../support/cli.js';
import { CLI, ECHO, makeProject, ROOT, skill } from '../../support/project.js';
import { hasPip, PYTHON } from '../../support/python.js';
import { connectTo, LEGACY, MODERN } from './fixtures.js';

const CLIENTS = join(ROOT, 'test/optional/mcp-clients');
const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
const run = promisify(execFile);

const ODD = {
  type: 'object',
  additionalProperties: false,
  properties: {
    phone: { type: 'string', pattern: String.raw`^\d{3}\-\d{4}$` },
    price: { type: 'number', multipleOf: 0.01 },
    name: { type: 'string', pattern: String.raw`^\p{L}+$` },
    pair: { type: 'array', prefixItems: [{ type: 'string' }, { type: 'number' }], items: false },
    first: { $ref: '#/properties/pair/prefixItems/0' },
    code: { oneOf: [{ pattern: String.raw`^\p{Lu}` }, { pattern: String.raw`^\p{Ll}` }] },
    tags: { patternProperties: { [String.raw`^\p{L}$`]: true }, additionalProperties: false },
  },
};
const VALUE = { phone: '555-1234', price: 19.99, name: 'Åse', pair: ['a', 1], first: 'a', code: 'É', tags: { é: 1 } };
const PICTURE = { type: 'string', contentMediaType: 'image/png', contentEncoding: 'base64' };
const TOTAL = { type: 'object', properties: { total: { type: 'number' } }, additionalProperties: false };
const MAKE_FILE = `module.exports = async (_, { files }) => {
  const file = await files.create({ name: 'a.csv', type: 'text/csv' });
  await require('node:stream/promises').pipeline([Buffer.from('a,b')], file);
  return { file: file.ref };
};`;

const project = () =>
  makeProject(
    skill('odd', ECHO, { input_schema: ODD, output_schema: ODD }),
    skill('rows', 'module.exports = async () => [{ price: 19.99 }];', {
      output_schema: {
        type: 'array',
        items: { $ref: '#/$defs/row' },
        $defs: { row: { properties: { price: ODD.properties.price } } },
      },
    }),
    skill('chart', ECHO, { output_schema: { type: 'object', properties: { chart: PICTURE } } }),
    skill('live', 'module.exports = async () => { throw new Error("down"); };', {
      side_effect: false,
      fallback_skill_id: 'saved',
      output_schema: TOTAL,
      retry_policy: { max_attempts: 1 },
    }),
    skill('saved', 'module.exports = async () => ({ total: 3 });', { side_effect: false, output_schema: TOTAL }),
    skill('export', MAKE_FILE),
  );

const CALLS = [
  ['odd', VALUE],
  ['rows', {}],
  ['chart', { chart: 'AAAA' }],
  ['live', {}],
  ['odd', { price: 19.999 }],
];

function expectResults([odd, rows, chart, live, refused]) {
  expect(odd.structuredContent).toEqual(VALUE);
  expect(rows.structuredContent.result ?? rows.structuredContent).toEqual([{ price: 19.99 }]);
  // Some clients show their model `structuredContent` alone, where there is any.
  expect(chart.structuredContent).toBeUndefined();
  expect(chart.content[1]).toMatchObject({ type: 'image', data: 'AAAA' });
  expect(live.structuredContent).toEqual({ total: 3, 'skillyard/notes': [expect.stringContaining('degraded')] });
  expect(refused.content[0].text).toMatch(/^INVALID_INPUT/);
}

async function useTools(client) {
  const { tools } = await client.listTools();
  const { properties } = tools.find(({ name }) => name === 'odd').inputSchema;
  expect(properties.name).toEqual({ type: 'string', description: String.raw`Must match the pattern ^\p{L}+$` });
  const results = [];
  for (const [name, input] of CALLS) results.push(await client.callTool({ name, arguments: input }));
  expectResults(results);
}

test('the 2.x TypeScript client takes every valid result', async () => {
  const { url } = await startServer(project());
  for (const era of [LEGACY, MODERN]) await useTools(await connectTo(`${url}/mcp`, era));
});

test.skipIf(!existsSync(join(CLIENTS, 'node_modules')))(
  'so do the 1.x client and LangChain, and HTTP+SSE fails at once',
  async () => {
    const sdk = await import('../../optional/mcp-clients/index.js');
    const url = new URL('/mcp', (await startServer(project())).url);
    const open = async (Transport) => {
      const client = new sdk.Client({ name: 'test', version: '1.0.0' });
      onTestFinished(() => client.close());
      await client.connect(new Transport(url, { requestInit: { headers } }));
      return client;
    };
    await useTools(await open(sdk.StreamableHTTPClientTransport));
    await expect(open(sdk.SSEClientTransport)).rejects.toThrow('405');

    const adapter = new sdk.MultiServerMCPClient({ mcpServers: { yard: { url: url.href, headers } } });
    onTestFinished(() => adapter.close());
    const tools = await adapter.getTools();
    const call = (name, args) =>
      tools.find((tool) => tool.name.endsWith(name)).invoke({ type: 'tool_call', id: '1', name, args });
    expect(JSON.stringify((await call('odd', VALUE)).content)).toContain('19.99');
    // A block of the type `file` would go to the model's provider as a URL to fetch.
    const { content } = await call('export', {});
    expect(new Set(content.map(({ type }) => type))).toEqual(new Set(['text']));
    expect(content[1].text).toMatch(/^skillyard-file:.* is the file "a.csv"/);
  },
);

test.skipIf(!process.env.SKILLYARD_TEST_REGISTRIES || !hasPip())(
  'so does the Python client',
  { timeout: 180_000 },
  async () => {
    const [dir, packages] = [project(), makeProject()];
    await run(PYTHON.launcher, [
      '-m',
      'pip',
      'install',
      '-q',
      '--no-compile',
      '--target',
      packages,
      '-r',
      join(CLIENTS, 'requirements.txt'),
    ]);
    const args = [join(CLIENTS, 'client.py'), JSON.stringify(CALLS), process.execPath, CLI, 'mcp', '--dir', dir];
    const { stdout } = await run(PYTHON.launcher, args, { env: { ...process.env, PYTHONPATH: packages } });
    expectResults(JSON.parse(stdout));
  },
);
