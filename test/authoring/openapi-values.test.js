import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { importOpenapi } from '../../src/authoring/openapi/import-openapi.js';
import { json, startRecorder } from '../kinds/http-recorder.js';
import { makeProject } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';

const BIG = '1917043659912705297';
const STRING = { type: 'string' };
const INTEGER = { type: 'integer' };
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const content = (schema, type = 'application/json') => ({ content: { [type]: { schema } } });
const object = (properties, more) => ({ type: 'object', properties, ...more });
const post = (operationId, schema, type) => ({ post: { operationId, requestBody: content(schema, type) } });

/** Imports a document, and opens its skills against a mock. */
async function openApi(document, { answer, files = {} } = {}) {
  const { url, seen } = await startRecorder(answer);
  const dir = makeProject(files);
  const file = join(dir, 'api.json');
  writeFileSync(file, JSON.stringify({ openapi: '3.0.3', info: { title: 'Shop' }, ...document }));
  const report = await importOpenapi(dir, file, { baseUrl: url });
  expect(report.skipped).toEqual([]);
  const { call, runtime } = await openProject(dir);
  const sent = async (id, input) => {
    const { error, output } = await call(`shop-${id}`, input);
    expect(error).toBeUndefined();
    return { ...seen.at(-1), body: seen.at(-1).body.toString(), output };
  };
  const refused = async (id, input) => expect((await call(`shop-${id}`, input)).error?.code).toBe('INVALID_INPUT');
  const fields = (id) => runtime.skills.find(OPERATOR, `shop-${id}`).manifest.input_schema.properties;
  return { report, seen, call, runtime, sent, refused, fields };
}

test('a 64-bit integer is sent with its digits, wherever it stands', async () => {
  const item = object({
    id: ref('Id'),
    text: { ...STRING, format: 'int64' },
    list: { type: 'array', items: ref('Id') },
    maybe: { allOf: [ref('Id')], nullable: true },
    either: { oneOf: [STRING, INTEGER] },
    count: { ...INTEGER, minimum: 1 },
    small: { ...INTEGER, format: 'int32' },
  });
  const parameters = [
    { name: 'id', in: 'path', schema: INTEGER },
    { name: 'after', in: 'query', schema: { type: 'array', items: ref('Id') } },
    { name: 'where', in: 'query', ...content(item) },
    { name: 'X-Id', in: 'header', schema: ref('Id') },
  ];
  const { sent, refused } = await openApi({
    paths: {
      '/a/{id}': { get: { operationId: 'get', parameters } },
      '/json': post('json', item),
      '/form': post('form', item, 'application/x-www-form-urlencoded'),
      '/parts': post('parts', object({ item }), 'multipart/form-data'),
    },
    components: { schemas: { Id: { ...INTEGER, format: 'int64' } } },
  });
  expect(await sent('get', { id: BIG, after: [BIG, 2], where: { id: BIG }, 'X-Id': BIG })).toMatchObject({
    url: `/a/${BIG}?after=${BIG}&after=2&where=%7B%22id%22%3A${BIG}%7D`,
    headers: { 'x-id': BIG },
  });
  const body = { id: BIG, text: BIG, list: [`-${BIG}`, '7'], maybe: BIG, either: BIG };
  expect((await sent('json', { body })).body).toBe(
    `{"id":${BIG},"text":"${BIG}","list":[-${BIG},7],"maybe":${BIG},"either":"${BIG}"}`,
  );
  expect((await sent('form', { body: { id: BIG } })).body).toBe(`id=${BIG}`);
  expect((await sent('parts', { body: { item: { id: BIG } } })).body).toContain(`{"id":${BIG}}`);
  for (const bad of [
    { count: '0' },
    { count: `-${BIG}` },
    { small: BIG },
    { id: `${BIG},"a":1` },
    { id: Number(BIG) },
  ]) {
    await refused('json', { body: bad });
  }
});

test('the caller gets whatever a 2xx reply holds', async () => {
  const cases = [
    ['application/json', `{"id":${BIG},"price":"12.50"}`, { id: BIG, price: '12.50' }],
    ['application/json', 'null', null],
    ['application/json', '[1]', [1]],
    ['application/json', 'OK', 'OK'],
    ['text/plain', '{"id":1}', { id: 1 }],
    ['text/plain', '1.10', '1.10'],
    ['text/plain; charset=windows-1252', Buffer.from([0x80, 0x35]), '€5'],
    ['application/json; charset=Shift_JIS', Buffer.from([0x22, 0x82, 0xa0, 0x22]), 'あ'],
    ['text/plain', Buffer.from([0xff, 0x35]), expect.objectContaining({ type: 'text/plain', size: 2 })],
    ['text/plain; charset=unheard-of', 'abc', expect.objectContaining({ size: 3 })],
    ['image/png', 'abcd', expect.objectContaining({ type: 'image/png', size: 4 })],
  ];
  let next;
  const responses = { 200: content(object({ id: INTEGER, price: { type: 'number' } })) };
  const { sent } = await openApi(
    { paths: { '/a': { post: { operationId: 'add', responses } } } },
    { answer: (_, response) => response.writeHead(200, { 'content-type': next[0] }).end(next[1]) },
  );
  for (next of cases) expect((await sent('add', {})).output, next[0]).toEqual(next[2]);
});

test('parameters keep their meaning, and declared headers come back', async () => {
  const query = (name, schema = STRING, more = {}) => ({ name, in: 'query', schema, ...more });
  const parameters = [
    { name: 'file', in: 'path', schema: STRING, allowReserved: true },
    ...['Sent', 'Sent<', 'Sent>', '$top'].map((name) => query(name)),
    query('from', STRING, { allowReserved: true }),
    query('at', { ...STRING, format: 'date-time' }),
    query('code', { ...STRING, pattern: '\\A[a-z]+\\Z' }),
    query('word', { ...STRING, pattern: '^[[:alpha:]]\\p{Alnum}+$' }),
    query('size', { ...INTEGER, maximum: '1500' }),
  ];
  const responses = {
    200: { headers: { Link: {}, 'X-Cursor': {}, 'RateLimit-Limit': {} }, ...content({ type: 'array' }) },
  };
  const { sent, refused, fields } = await openApi(
    {
      servers: [{ url: 'https://shop.test/v1' }],
      paths: { '/{file}': { get: { operationId: 'list', parameters, responses } } },
    },
    { answer: (_, response) => json(response, [1], 200, { link: '</p2>; rel="next"' }) },
  );
  expect([fields('list').Sent_lt.description, fields('list').top.description]).toEqual([
    'The query parameter "Sent<".',
    'The query parameter "$top".',
  ]);
  const input = { file: 'a/b?c', Sent_gt: '1', from: '/x/y&z=1', at: '2025-01-31T09:30:00', code: 'ab', word: 'a1' };
  expect(await sent('list', input)).toMatchObject({
    url: '/v1/a/b%3Fc?Sent%3E=1&from=/x/y%26z=1&at=2025-01-31T09%3A30%3A00&code=ab&word=a1',
    output: { body: [1], headers: { link: '</p2>; rel="next"', 'x-cursor': null } },
  });
  for (const bad of [{ size: 1501 }, { code: 'A' }, { at: 'soon' }, { file: 'a/../b' }, { file: 'a/%2e%2e/b' }]) {
    await refused('list', { file: 'a', ...bad });
  }
});

test('bodies are sent as the document means them', async () => {
  const closed = { additionalProperties: false };
  const schemas = {
    Base: object(
      { id: { ...STRING, readOnly: true }, name: STRING, child: { allOf: [ref('Base'), object({ rank: INTEGER })] } },
      closed,
    ),
    Task: object({ due: STRING, owner: ref('Task'), tags: { type: 'array', items: STRING } }, { required: ['due'] }),
  };
  const { sent, refused, fields } = await openApi({
    openapi: '3.2.0',
    paths: {
      '/joined': post('joined', {
        allOf: [ref('Base'), object({ age: INTEGER }, { ...closed, required: ['id', 'age'] })],
      }),
      '/plain': post('plain', object({ id: { allOf: [{ readOnly: true }] }, name: STRING }, { required: ['id'] })),
      '/untyped': post('untyped', { properties: { a: INTEGER } }),
      '/patch': post('patch', ref('Task'), 'application/merge-patch+json'),
      '/new': {
        query: post('find', object({ q: STRING })).post,
        additionalOperations: {
          COPY: {
            operationId: 'copy',
            parameters: [
              {
                name: 'all',
                in: 'querystring',
                ...content(object({ to: STRING }), 'application/x-www-form-urlencoded'),
              },
            ],
          },
        },
      },
    },
    components: { schemas },
  });
  for (const [id, body] of [
    ['joined', { name: 'a', age: 1, child: { name: 'b', rank: 2 } }],
    ['plain', { name: 'a' }],
    ['patch', { due: null, owner: { tags: null } }],
  ]) {
    expect((await sent(id, { body })).body).toBe(JSON.stringify(body));
  }
  await refused('joined', { body: { age: 1, colour: 'red' } });
  await refused('joined', { body: { name: 'a' } });
  expect(Object.keys(fields('plain').body.properties)).toEqual(['name']);
  expect((await sent('untyped', { body: '{"a": 1}' })).body).toBe('{"a":1}');
  expect(await sent('find', { body: { q: 'a' } })).toMatchObject({ method: 'QUERY', body: '{"q":"a"}' });
  expect(await sent('copy', { all: { to: 'b' } })).toMatchObject({ method: 'COPY', url: '/new?to=b' });
});

test('sends each kind of credential, and renews a token', async () => {
  let issued = 0;
  let revoked = 0;
  let life = 3600;
  const answer = ({ url, headers, body }, response) => {
    if (url !== '/token') {
      return json(
        response,
        { saw: headers.authorization },
        headers.authorization?.endsWith(`number-${revoked}`) ? 401 : 200,
      );
    }
    if (`${body}` !== 'grant_type=client_credentials&scope=read&client_id=the-client&client_secret=the-password') {
      return json(response, { error: 'invalid_client' }, 401);
    }
    json(response, { access_token: `token-number-${++issued}`, expires_in: life });
  };
  const securitySchemes = {
    app: { type: 'oauth2', flows: { clientCredentials: { tokenUrl: 'https://shop.test/token' } } },
    session: { type: 'apiKey', in: 'cookie', name: 'sid' },
  };
  const paths = {
    '/a': { post: { operationId: 'app', security: [{ app: ['read'] }] } },
    '/b': { get: { operationId: 'jar', security: [{ session: [] }] } },
    '/c': { get: { operationId: 'own', parameters: [{ name: 'Authorization', in: 'header', required: true }] } },
  };
  const { sent, call, runtime } = await openApi(
    { servers: [{ url: 'https://shop.test' }], paths, components: { securitySchemes } },
    { answer },
  );
  const secrets = await runtime.secrets.ofProject();
  const set = (id, name, value) => secrets.set(OPERATOR, `SHOP_${name}`, value, `shop-${id}`);
  await set('jar', 'SESSION', 's%3Aab+c/d==');
  await set('own', 'AUTHORIZATION', 'Token abcdefgh');
  await set('app', 'APP_CLIENT_ID', 'the-client');
  await set('app', 'APP_CLIENT_SECRET', 'the-password');
  expect((await sent('jar', {})).headers.cookie).toBe('sid=s%3Aab+c/d==');
  expect((await sent('own', {})).headers.authorization).toBe('Token abcdefgh');

  const [{ output }] = await Promise.all([sent('app', {}), sent('app', {})]);
  expect([issued, output.saw.includes('token-number')]).toEqual([1, false]);
  [revoked, life] = [1, 0];
  expect((await sent('app', {})).headers.authorization).toBe('Bearer token-number-2');
  expect((await sent('app', {})).headers.authorization).toBe('Bearer token-number-3');
  await set('app', 'APP_CLIENT_SECRET', 'a-wrong-password');
  expect((await call('shop-app', {})).error).toMatchObject({
    code: 'SKILL_EXECUTION_FAILED',
    message: expect.stringContaining('invalid_client'),
  });
});

test('a PATCH sends the null that was given, and none for a value that a workflow lacks', async () => {
  const task = object(
    { name: STRING, due: STRING, note: STRING, owner: ref('Owner'), tag: STRING },
    { required: ['name'] },
  );
  const body = {
    name: 'a',
    due: '${input.due}',
    note: 'Due ${input.note}',
    owner: { id: '${input.ids[0]}', team: null },
    tag: '${input.tag}',
  };
  const flow = {
    id: 'shop-flow',
    description: 'Updates a task.',
    input_schema: object({ due: {}, note: STRING, ids: { type: 'array' }, tag: STRING }),
    steps: [{ id: 'update', skill: 'shop-update', input: { body } }],
  };
  const { sent, refused } = await openApi(
    {
      paths: { '/task': { patch: post('update', task).post } },
      components: { schemas: { Owner: object({ id: STRING, team: STRING }) } },
    },
    { files: { 'skills/shop-flow/skill.yaml': JSON.stringify(flow) } },
  );
  const cleared = { name: 'a', due: null, owner: { id: null } };
  expect(JSON.parse((await sent('update', { body: cleared })).body)).toEqual(cleared);
  await refused('update', { body: { due: null } });
  await refused('update', { body: { name: null } });
  expect((await sent('flow', { tag: 'b' })).body).toBe('{"name":"a","owner":{"team":null},"tag":"b"}');
  expect((await sent('flow', { due: null, ids: [null] })).body).toBe(
    '{"name":"a","due":null,"owner":{"id":null,"team":null}}',
  );
});
