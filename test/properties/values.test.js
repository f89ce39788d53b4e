import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { importOpenapi } from '../../src/authoring/openapi/import-openapi.js';
import { startMock } from '../support/mock-server.js';
import { makeProject } from '../support/project.js';
import { openYard } from '../support/yard.js';
import { runs } from './runs.js';

const BIG = '1917043659912705297';
const ODD = [
  '01234',
  '3.10',
  '+4700000000',
  BIG,
  'true',
  'null',
  '',
  ' a ',
  '${input}',
  '$${a}',
  'Order #17',
  '{"a":1}',
  '\0',
  '\ud800',
  '\u2028',
  '__proto__',
  'constructor',
];
const text = fc.oneof(fc.constantFrom(...ODD), fc.string({ unit: 'binary', maxLength: 8 }));
const integer = fc.oneof(
  fc.constantFrom(BigInt(BIG), 2n ** 53n - 1n, 2n ** 53n, 2n ** 53n + 1n, 10n ** 18n + 1n),
  fc.bigInt(-(2n ** 64n), 2n ** 64n),
  fc.bigInt(-(10n ** 40n), 10n ** 40n),
  fc.integer({ min: 17, max: 40 }).map((power) => 10n ** BigInt(power) + 1n),
  fc.integer(),
);
const fraction = fc.double({ min: -1e15, max: 1e15, noNaN: true });
/** JSON as text, since no JavaScript value could hold the integers. */
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(text, fraction, fc.boolean(), fc.constant(null)).map((value) => JSON.stringify(value)),
    text.map((value) => JSON.stringify(value)),
    integer.map(String),
    fc.array(tie('json'), { maxLength: 3 }).map((items) => `[${items.join()}]`),
    fc
      .uniqueArray(fc.tuple(text, tie('json')), { maxLength: 3, selector: ([key]) => key })
      .map((fields) => `{${fields.map(([key, value]) => `${JSON.stringify(key)}:${value}`).join()}}`),
  ),
}));

const TOKEN = /"(?:\\.|[^"\\])*"|-?\d[\d.e+-]*/g;
const isLarge = (token) => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
/** Keeps a large integer's digits, and keeps it apart from a string of the same digits. */
const exact = (source) =>
  JSON.stringify(JSON.parse(source.replace(TOKEN, (token) => (isLarge(token) ? `{"digits":"${token}"}` : token))));

const BODY = {
  type: 'object',
  required: ['value'],
  properties: { value: {}, id: { type: 'integer', format: 'int64' } },
};

/** One mock that echoes, and every way to reach it. `received` fills with the JSON that each call delivers. */
async function startEchoes() {
  const received = [];
  const { url, host } = await startMock(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const reply = (answer) => response.writeHead(200, { 'content-type': 'application/json' }).end(answer);
    if (request.url !== '/mcp') return reply(received[received.push(body) - 1]);
    const { id, method, params } = JSON.parse(body || '{}');
    if (id === undefined) return response.writeHead(request.method === 'POST' ? 202 : 405).end();
    const answer = (part) => reply(JSON.stringify({ jsonrpc: '2.0', id, ...part }));
    if (method === 'initialize') {
      const serverInfo = { name: 'echo', version: '1.0.0' };
      return answer({ result: { protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo } });
    }
    if (method !== 'tools/call') return answer({ error: { code: -32601, message: 'No such method.' } });
    received.push(JSON.stringify(params.arguments));
    return answer({ result: { content: [], structuredContent: params.arguments } });
  });
  const manifest = (id, keys) => ({
    [`skills/${id}/skill.yaml`]: JSON.stringify({
      id,
      description: `The ${id} skill of a test.`,
      input_schema: BODY,
      ...keys,
    }),
  });
  const network_policy = { allowed_hosts: [host] };
  const content = { 'application/json': { schema: BODY } };
  const post = {
    operationId: 'echo',
    summary: 'Echoes a value.',
    requestBody: { required: true, content },
    responses: { 200: { description: 'The same.', content } },
  };
  const dir = makeProject(
    manifest('direct', {
      network_policy,
      http: { method: 'POST', url: `${url}/echo`, json: { value: '${input.value}' } },
    }),
    manifest('tool', { network_policy, mcp: { url: `${url}/mcp`, tool: 'echo' } }),
    manifest('flow', { steps: [{ id: 'one', skill: 'direct', input: { value: '${input.value}' } }] }),
    {
      'api.json': JSON.stringify({
        openapi: '3.1.0',
        info: { title: 'Echo', version: '1' },
        servers: [{ url }],
        paths: { '/echo': { post } },
      }),
    },
  );
  const { skills } = await importOpenapi(dir, join(dir, 'api.json'));
  return { ...(await openYard(dir)), received, imported: skills[0].id };
}

test('any JSON value passes unchanged through each kind of skill, or is refused before any effect', async () => {
  const { yard, received, imported } = await startEchoes();
  const ends = { passed: 0, refused: 0 };
  const passesOrIsRefused = async (id, value) => {
    const input = `{"value":${value}}`;
    const result = await yard.call(id, id === imported ? `{"body":${input}}` : input);
    const sent = received.splice(0);
    ends[result.ok ? 'passed' : 'refused']++;
    if (!result.ok) {
      expect({ id, code: result.error.code, sent }, result.error.message).toEqual({
        id,
        code: 'INVALID_INPUT',
        sent: [],
      });
      // Nothing else is a reason to refuse.
      return expect(value.match(TOKEN)?.some(isLarge), result.error.message).toBe(true);
    }
    expect({ id, sent: sent.map(exact) }).toEqual({ id, sent: [exact(input)] });
    expect(JSON.stringify(id === 'tool' ? result.output.data : result.output)).toBe(exact(input));
  };
  await fc.assert(
    fc.asyncProperty(json, async (value) => {
      for (const id of ['direct', 'flow', imported, 'tool']) await passesOrIsRefused(id, value);
    }),
    { ...runs(50), examples: [['null'], [BIG], ['100000000000000000000001'], [JSON.stringify(ODD)]] },
  );
  expect(Math.min(ends.passed, ends.refused)).toBeGreaterThan(10);

  // A caller gives a 64-bit integer as text, and the API gets a number with those digits.
  await fc.assert(
    fc.asyncProperty(fc.bigInt(2n ** 53n, 2n ** 63n - 1n).map(String), async (id) => {
      const result = await yard.call(imported, { body: { value: id, id } });
      expect(result).toMatchObject({ output: { value: id, id } });
      expect(received.splice(0).map(exact)).toEqual([exact(`{"value":"${id}","id":${id}}`)]);
    }),
    runs(10),
  );
});
