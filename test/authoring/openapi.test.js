import { appendFileSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { importOpenapi } from '../../src/authoring/openapi/import-openapi.js';
import { json, startRecorder } from '../kinds/http-recorder.js';
import { runCli } from '../support/cli.js';
import { ECHO, makeProject, skill } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';

const STRING = { type: 'string' };
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const content = (schema, type = 'application/json') => ({ content: { [type]: { schema } } });
const shop = (paths, more) => ({
  openapi: '3.0.3',
  info: { title: 'Shop API' },
  servers: [{ url: 'https://shop.test' }],
  paths,
  ...more,
});
const manifestOf = (dir, id) => join(dir, 'skills/shop', id, 'skill.yaml');

function importInto(dir, document, options) {
  writeFileSync(join(dir, 'api.yaml'), stringify(document));
  return importOpenapi(dir, join(dir, 'api.yaml'), options);
}

test('imported operations send the right requests, and accept the replies', async () => {
  const { url, seen } = await startRecorder(({ method }, response) =>
    json(response, { note: null, parts: [{ parts: [] }] }, method === 'DELETE' ? 204 : 200),
  );
  const sku = { name: 'sku', in: 'path', required: true, schema: STRING };
  const responses = { 200: content(ref('Part')) };
  const paths = {
    '/parts/{sku}': {
      parameters: [sku],
      get: {
        operationId: 'getPart',
        summary: 'Read a <b>part</b>',
        parameters: [
          { ...sku, in: 'query', required: false },
          {
            name: 'ids',
            in: 'query',
            explode: false,
            schema: { type: 'array', items: { type: 'integer', minimum: 0, exclusiveMinimum: true } },
          },
          { name: 'page[after]', in: 'query', schema: { type: 'integer', format: 'int64' } },
          { name: 'where', in: 'query', ...content({ type: 'object' }) },
          { name: 'X-Version', in: 'header', required: true, schema: { ...STRING, default: 'v2' } },
          { name: 'x-key', in: 'header', schema: STRING },
        ],
        security: [{ tls: [] }, { key: [] }],
        responses,
      },
      patch: { operationId: 'updatePart', requestBody: content(ref('Part')), responses },
      delete: { operationId: 'deletePart', responses: { 204: content(ref('Part')) } },
    },
    '/parts': { post: { operationId: 'addParts', requestBody: content({ type: 'array', items: ref('Pet') }) } },
    '/scans': {
      post: { operationId: 'scan', requestBody: content({ properties: { page: ref('Blob') } }, 'multipart/form-data') },
    },
    '/${secrets.OTHER}': { get: { operationId: 'odd' } },
  };
  const schemas = {
    Part: {
      type: 'object',
      required: ['id', 'sku'],
      properties: {
        id: { ...STRING, readOnly: true },
        sku: STRING,
        stock: { type: 'integer', default: 0 },
        note: { ...STRING, nullable: true },
        parts: { type: 'array', items: ref('Part') },
      },
    },
    Pet: { oneOf: [ref('Cat')] },
    Cat: { allOf: [ref('Pet'), { type: 'object' }] },
    Blob: { ...STRING, format: 'binary' },
  };
  const securitySchemes = { tls: { type: 'mutualTLS' }, key: { type: 'apiKey', in: 'header', name: 'X-Key' } };
  const older = {
    swagger: '2.0',
    info: { title: 'Old' },
    basePath: '/v1',
    securityDefinitions: { login: { type: 'basic' } },
    security: [{ login: [] }],
    paths: {
      '/notes': {
        post: {
          parameters: [
            { name: 'ids', in: 'query', type: 'array', items: STRING },
            { name: 'tag', in: 'formData', required: true, type: 'array', items: STRING, collectionFormat: 'pipes' },
          ],
        },
      },
    },
  };
  const dir = makeProject();
  const report = await importInto(dir, shop(paths, { components: { schemas, securitySchemes } }), { baseUrl: url });
  expect([report.skipped, report.skills.flatMap(({ warnings }) => warnings)]).toEqual([[], []]);
  await importInto(dir, older, { baseUrl: url });
  const { call, runtime } = await openProject(dir);
  const secrets = await runtime.secrets.ofProject();
  await secrets.set(OPERATOR, 'SHOP_KEY', 'the-shop-key', 'shop-get-part');
  await secrets.set(OPERATOR, 'OLD_LOGIN', 'me:password', 'old-post-notes');
  const sent = async (id, input) => {
    const { error, output } = await call(id, input);
    expect(error).toBeUndefined();
    return { ...seen.at(-1), body: seen.at(-1).body.toString(), output };
  };

  expect(runtime.skills.find(OPERATOR, 'shop-get-part').manifest.description).toBe(
    'Read a part. (Shop API: GET /parts/{sku})',
  );
  expect(
    await sent('shop-get-part', {
      sku: 'a/b#1',
      sku_query: 'q',
      ids: [1, 2],
      page_after: '9007199254740993',
      where: { a: 1 },
    }),
  ).toMatchObject({
    url: '/parts/a%2Fb%231?sku=q&ids=1,2&page%5Bafter%5D=9007199254740993&where=%7B%22a%22%3A1%7D',
    headers: { 'x-version': 'v2', 'x-key': 'the-shop-key' },
    output: { note: null },
  });
  for (const bad of [{ ids: [0] }, { 'x-key': 'mine' }]) {
    expect((await call('shop-get-part', { sku: 'a', ...bad })).error.code).toBe('INVALID_INPUT');
  }
  const part = { sku: 'new', note: null, parts: [{ sku: 'inner', parts: [] }] };
  expect(await sent('shop-update-part', { sku: 'old', body: part })).toMatchObject({
    method: 'PATCH',
    url: '/parts/old',
    body: JSON.stringify(part),
  });
  const deep = await call('shop-update-part', { sku: 'a', body: { sku: 'a', parts: [{ sku: 'b', parts: [{}] }] } });
  expect(deep.error.message).toContain('parts[0].parts[0]');
  expect((await sent('shop-add-parts', { body: [{ a: 1 }] })).body).toBe('[{"a":1}]');
  expect((await sent('shop-delete-part', { sku: 'a' })).output).toEqual({});
  expect((await sent('shop-odd', { 'secrets.OTHER': 'a' })).url).toBe('/%24a');
  const file = await runtime.files.store(OPERATOR, { name: 'p.txt' }, Buffer.from('the page'));
  expect((await sent('shop-scan', { body: { page: file.ref } })).body).toMatch(
    /name="page"; filename="p.txt".*the page/s,
  );
  expect(await sent('old-post-notes', { ids: ['a', 'b'], body: { tag: ['c', 'd'] } })).toMatchObject({
    url: '/v1/notes?ids=a,b',
    body: 'tag=c%7Cd',
    headers: { authorization: `Basic ${btoa('me:password')}` },
  });
});

test('follows references to files beneath the folder, and no others', async () => {
  const { url, seen } = await startRecorder();
  const dir = makeProject({
    'secret.json': '{"description":"from outside"}',
    'api/paths/a.yml': stringify({ requestBody: content({ $ref: '../my%20models.yml#/Order' }) }),
    'api/my models.yml': stringify({
      Order: {
        type: 'object',
        properties: {
          note: { $ref: '#/Note' },
          remote: { $ref: `${url}/a.json` },
          above: { $ref: '../secret.json' },
          linked: { $ref: 'link.json' },
        },
      },
      Note: STRING,
    }),
    'api/api.yaml': stringify(
      shop({ '/a': { post: { $ref: './paths/a.yml' } }, '/b': { get: { parameters: [{ $ref: `${url}/b.json` }] } } }),
    ),
  });
  symlinkSync(join(dir, 'secret.json'), join(dir, 'api/link.json'));
  const { skills, skipped } = await importOpenapi(dir, join(dir, 'api/api.yaml'));
  expect(skills[0].warnings).toEqual(Array(3).fill(expect.stringContaining('not followed')));
  expect(skipped).toEqual([{ operation: 'GET /b', reason: expect.stringContaining('not followed') }]);
  const { $defs } = parse(readFileSync(manifestOf(dir, 'shop-post-a'), 'utf8')).input_schema;
  expect($defs.Order.properties).toEqual({ note: { $ref: '#/$defs/Note' }, remote: {}, above: {}, linked: {} });
  expect([$defs.Note, seen]).toEqual([STRING, []]);
});

test('ids are unique and stable, and a second import keeps edits', async () => {
  const get = (operationId, summary) => ({ get: { operationId, summary } });
  const paths = {
    '/a': get('list'),
    '/b': get('List'),
    '/c': get('mine'),
    '/d': get('long'.repeat(30)),
    '/e': get('e'),
    '/f': get('f'),
    '/g': get('g'),
  };
  const dir = makeProject(skill('shop-mine', ECHO));
  const run = async (document, key, options) =>
    Object.fromEntries(
      (await importInto(dir, shop(document), options)).skills.map((each) => [each.operation, each[key]]),
    );
  const ids = await run(paths, 'id', { dryRun: true });
  expect(existsSync(join(dir, 'skills/shop'))).toBe(false);
  expect(new Set([...Object.values(ids), 'shop-mine']).size).toBe(8);
  expect(Object.values(ids).every((id) => id.length <= 48)).toBe(true);
  expect(await run(paths, 'id', { operation: ['GET /b'] })).toEqual({ 'GET /b': ids['GET /b'] });
  expect(await run(Object.fromEntries(Object.entries(paths).reverse()), 'id')).toEqual(ids);

  appendFileSync(manifestOf(dir, 'shop-e'), 'timeout_ms: 5\n');
  writeFileSync(manifestOf(dir, 'shop-f'), readFileSync(manifestOf(dir, 'shop-f'), 'utf8').replaceAll('\n', '\r\n'));
  const next = { ...paths, '/e': get('e', 'New'), '/f': get('f', 'New'), '/h': get('g') };
  expect(await run(next, 'status')).toMatchObject({
    'GET /e': 'kept',
    'GET /f': 'updated',
    'GET /g': 'unchanged',
    'GET /h': 'created',
  });
  expect(readFileSync(manifestOf(dir, 'shop-e'), 'utf8')).toContain('timeout_ms: 5');
  writeFileSync(manifestOf(dir, 'shop-e'), readFileSync(manifestOf(dir, 'shop-e'), 'utf8').replace(/^#.*\n/gm, ''));
  expect(await run(next, 'id')).toMatchObject(ids);
  expect(readFileSync(manifestOf(dir, 'shop-e'), 'utf8')).toContain('timeout_ms: 5');
});

test('refuses what it cannot use, before it writes', async () => {
  const dir = makeProject();
  const document = shop({ '/a': { get: { tags: ['orders'] } } });
  for (const [change, options, words] of [
    [{ servers: [] }, {}, /--base-url/],
    [{ servers: [{ url: 'https://{tenant}.shop.test' }] }, {}, /--base-url/],
    [{ openapi: '4.0.0' }, {}, /2\.0, 3\.0, 3\.1 or 3\.2/],
    [{}, { tag: ['order'] }, /Did you mean "orders"/],
    [{}, { prefix: '../up' }, /--prefix/],
    [{}, { baseUrl: 'https://me:hunter22@shop.test' }, /^(?!.*hunter22).*password/],
  ]) {
    await expect(importInto(dir, Object.assign({}, document, change), options)).rejects.toThrow(words);
  }
  writeFileSync(join(dir, 'deep.json'), `{"openapi": "3.0.3", "x-deep": ${'['.repeat(1e6)}${']'.repeat(1e6)}}`);
  await expect(importOpenapi(dir, join(dir, 'deep.json'), {})).rejects.toThrow(/128 levels deep/);
  expect(existsSync(join(dir, 'skills'))).toBe(false);
});

test('skips only the operations whose own server is unknown', async () => {
  const paths = { '/a': { get: { servers: [{ url: 'https://{agent}.shop.test' }] } }, '/b': { get: {} } };
  expect(await importInto(makeProject(), shop(paths))).toMatchObject({
    skills: [{ operation: 'GET /b' }],
    skipped: [{ operation: 'GET /a', reason: expect.stringContaining('--base-url') }],
  });
});

test('the command filters by tag, and names the hosts and secrets', async () => {
  const document = shop({ '/a': { get: { tags: ['Orders'] } }, '/b': { get: {} } });
  const dir = makeProject({ 'api.json': `\uFEFF${JSON.stringify(document)}` });
  const { status, stdout } = await runCli(dir, [
    'import',
    'openapi',
    join(dir, 'api.json'),
    '--tag',
    'orders',
    '--bearer',
    'TOKEN',
  ]);
  expect(status).toBe(0);
  expect(stdout).toMatch(/created +shop-get-a +GET \/a\n1 operation: 1 created.*shop\.test.*secret set TOKEN/s);
});
