import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { ADMIN_TOKEN, startServer } from '../../support/cli.js';
import { ECHO, makeProject, skill } from '../../support/project.js';
import { startGate, until } from '../mcp/fixtures.js';

const PURE = { side_effect: false };
const ABOUT = 'module.exports = (input, { sessionId, traceId }) => ({ input, sessionId, traceId });';

/** Starts a server whose `request` also checks each answer against the server's own OpenAPI document. */
async function startDescribedServer(...fileSets) {
  const server = await startServer(makeProject(...fileSets));
  const { paths, components } = (await server.request('GET', '/openapi.json')).body;
  const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema({ components }, 'api');
  const request = async (method, path, body, headers) => {
    const reply = await server.request(method, path, body, headers);
    const template = Object.keys(paths).find((key) =>
      new RegExp(`^${key.replace(/\{\w+\}/, '[^/]+')}(\\?|$)`).test(path),
    );
    const { responses } = paths[template][method.toLowerCase()];
    const { schema } = (responses[reply.status] ?? responses.default).content['application/json'];
    expect(ajv.validate(schema.$ref ? `api${schema.$ref}` : schema, reply.body), `${path}: ${ajv.errorsText()}`).toBe(
      true,
    );
    return reply;
  };
  return { url: server.url, request };
}

test('a call answers its result under a fitting status', async () => {
  const { request, url } = await startDescribedServer(
    skill('about', ABOUT),
    skill('throws', "module.exports = () => { throw new Error('no luck'); };"),
    skill('rare', ECHO, { ...PURE, limits: { calls_per_minute: 1 } }),
  );
  const call = (id, body, headers) => request('POST', `/v1/skills/${id}/call`, body, headers);
  const traceId = '0af7651916cd43dd8448eb211c80319c';
  const headers = { 'idempotency-key': 'once', traceparent: `00-${traceId}-b7ad6b7169203331-01` };
  const body = { input: { text: '你好' }, session_id: 'talk', priority: 90 };

  expect(await call('about', body, headers)).toMatchObject({
    status: 200,
    body: { output: { input: body.input, sessionId: 'talk', traceId } },
  });
  expect((await call('about', body, headers)).body.replayed).toBe(true);
  expect((await call('about', { input: {} }, headers)).status).toBe(409);
  expect((await call(encodeURIComponent('about@^0'))).body.output.input).toEqual({});
  expect((await call('about', { priority: null, async: null })).status).toBe(200);
  expect(await call('nobody')).toMatchObject({ status: 404, body: { error: { code: 'SKILL_NOT_FOUND' } } });
  expect(await call('throws')).toMatchObject({ status: 500, body: { skill: 'throws' } });

  await call('rare');
  const limited = await call('rare');
  expect(limited.status).toBe(429);
  expect(Number(limited.headers.get('retry-after'))).toBe(Math.ceil(limited.body.error.details.retry_after_ms / 1000));

  const mistakes = [
    [{ text: 'hi' }, /unknown key "text".*inside "input"/],
    [{ async: 'false' }, /"async".*true or false/],
    [{ priority: 101 }, /priority/i],
    [{ input: [] }, /object/],
    [[], /JSON object/],
  ];
  for (const [mistake, message] of mistakes) {
    expect(await call('about', mistake)).toMatchObject({
      status: 400,
      body: { error: { message: expect.stringMatching(message) } },
    });
  }
  expect((await call('about%')).status).toBe(400);

  const raw = async (bytes, headers) => {
    const init = { method: 'POST', headers: { authorization: `bearer  ${ADMIN_TOKEN}`, ...headers }, body: bytes };
    return (await fetch(`${url}/v1/skills/about/call`, init)).json();
  };
  expect((await raw('\uFEFF{"input": {"a": 1}}\r\n')).output.input).toEqual({ a: 1 });
  expect((await raw('{"input": ')).error.message).toMatch(/must be JSON/);
  expect((await raw(Buffer.from('{"input": {"a": "é"}}', 'latin1'))).error.message).toMatch(/UTF-8/);
  const inCharset = (name, bytes) => raw(bytes, { 'content-type': `application/json; charset=${name}` });
  const price = Buffer.from('{"input": {"a": "\x805"}}', 'latin1');
  expect((await inCharset('windows-1252', price)).output.input).toEqual({ a: '€5' });
  expect((await inCharset('"UTF-16LE"', Buffer.from('{"input": {"a": "é"}}', 'utf16le'))).output.input.a).toBe('é');
  expect((await inCharset('unheard-of', price)).error.message).toMatch(/charset/);
  for (const padding of ['', ' '.repeat(2_000_000)]) {
    const { error } = await raw(`{"input": {"a": 100000000000000000000001}}${padding}`);
    expect(error.message).toMatch(/\ba\b.*send it as a string/);
  }
});

test('calls can be submitted, followed, cancelled and settled', async () => {
  const gate = await startGate();
  const { request } = await startDescribedServer(gate.files, skill('dies', 'module.exports = () => process.exit(1);'));
  const submit = (name) => request('POST', '/v1/skills/gated/call', { input: { name }, async: true });
  const result = (path) => until(async () => ({ ok: (await request('GET', path)).body.result.ok }));

  const kept = await submit('kept');
  expect(kept.status).toBe(202);
  await gate.reached('kept');
  gate.open('kept');
  expect(await result(kept.headers.get('location'))).toEqual({ ok: true });

  const dropped = `/v1/calls/${(await submit('dropped')).body.call_id}`;
  await gate.reached('dropped');
  expect((await request('POST', `${dropped}/cancel`)).status).toBe(200);
  expect(await result(dropped)).toEqual({ ok: false });

  const die = () => request('POST', '/v1/skills/dies/call', {}, { 'idempotency-key': 'once' });
  const unknown = await die();
  expect(unknown).toMatchObject({ status: 500, body: { error: { code: 'OUTCOME_UNKNOWN' } } });
  const settle = (body) => request('POST', `/v1/calls/${unknown.body.call_id}/settle`, body);
  expect((await settle({ outcome: 'maybe' })).body.error.message).toMatch(/succeeded, failed/);
  expect((await settle({ outcome: 'succeeded', output: { paid: true } })).status).toBe(200);
  expect((await die()).body.output).toEqual({ paid: true });

  const first = (await request('GET', '/v1/calls?skill=gated&limit=1')).body;
  const second = (await request('GET', `/v1/calls?skill=gated&limit=1&cursor=${first.next_cursor}`)).body;
  expect([first, second].map(({ items }) => items.map(({ ok }) => ok))).toEqual([[false], [true]]);
  expect((await request('GET', '/v1/calls/none')).status).toBe(404);
  expect((await request('GET', '/v1/calls?skil=gated')).body.error.message).toMatch(/"skil".*skill/);
});

test('skills can be listed in pages, shown and released', async () => {
  const versions = ['1.0.0', '1.1.0', '2.0.0'].map((version) => skill('echo', ECHO, { version }, `echo-${version}`));
  const { request } = await startDescribedServer(...versions, skill('about', ABOUT, { tags: ['info'] }));
  const listed = [];
  for (let cursor = ''; cursor !== undefined; ) {
    const { body } = await request('GET', `/v1/skills?limit=2&cursor=${cursor}`);
    listed.push(body.items.map(({ id, version }) => `${id}@${version}`));
    cursor = body.next_cursor;
  }
  expect(listed).toEqual([
    ['about@0.0.0', 'echo@1.0.0'],
    ['echo@1.1.0', 'echo@2.0.0'],
  ]);
  expect((await request('GET', '/v1/skills?tags=info&tags=other')).body.items).toMatchObject([{ id: 'about' }]);
  for (const query of ['limit=0', 'limit=ten', 'cursor=x']) {
    expect((await request('GET', `/v1/skills?${query}`)).status).toBe(400);
  }

  const act = (ref, verb, body) => request('POST', `/v1/skills/${ref}/${verb}`, body);
  await act('echo', 'disable', { note: 'Under repair' });
  expect((await request('GET', '/v1/skills/echo')).body).toMatchObject({ status: 'disabled', note: 'Under repair' });
  expect((await act('echo', 'call')).status).toBe(503);
  await act('echo', 'enable');
  const served = async () => (await act('echo', 'call')).body.version;
  await act('echo@1.0.0', 'promote');
  expect(await served()).toBe('1.0.0');
  expect((await act('echo@2.0.0', 'rollout')).body.error.message).toMatch(/needs "percent"/);
  expect((await act('echo@2.0.0', 'rollout', { percent: 100 })).status).toBe(400);
  await act('echo@2.0.0', 'rollout', { percent: 100, allow_major: true });
  expect(await served()).toBe('2.0.0');
  expect((await act('echo@1.0.0', 'deprecate')).body.recent_callers).toHaveLength(1);
});
