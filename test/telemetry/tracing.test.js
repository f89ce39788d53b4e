import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { validTraceparent } from '../../src/core/ids.js';
import { ADMIN_TOKEN, startServer } from '../support/cli.js';
import { startMock } from '../support/mock-server.js';
import { ECHO, makeProject, ROOT, skill } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';
import { startYard } from '../support/yard.js';
import { ancestry, CALLER_SPAN, outline, setEnv, startReceiver, TRACE_ID, TRACEPARENT } from './tracing-receiver.js';

const PURE = { side_effect: false, retry_policy: { initial_delay_ms: 1 } };
const SECRET = 'hunter2-and-then-some';
const ECHOES = skill('echo', ECHO, PURE);
const WORKFLOW = {
  ...ECHOES,
  ...skill(
    'flaky',
    `module.exports = async (_, c) => { if (c.attempt < 2) throw new Error('Not yet.'); return c.invoke('echo', {}); };`,
    { ...PURE, dependencies: ['echo'] },
  ),
  ...skill(
    'order',
    `module.exports = async (_, c) => { c.logger.info('placing'); await c.emit('placed', {}); return {}; };`,
    { emits: ['placed'] },
  ),
  ...skill('mail', ECHO, { triggers: [{ event: 'placed' }] }),
  'skills/flow/skill.yaml': stringify({
    id: 'flow',
    description: 'A workflow.',
    steps: [
      { id: 'look', skill: 'flaky' },
      { id: 'buy', skill: 'order', input: { after: '${steps.look}' } },
    ],
  }),
  'skillyard.yaml': `roles: { robot: { allow: ['*'] } }\ntriggers: { role: robot }`,
};
const CHECKS = ['authorise', 'validate'];
const under = (lines) => lines.map((line) => `  ${line}`);
const attempt = (kind, ...nested) => ['attempt', ...under(['wait', `run ${kind}`, ...under(nested)])];
const call = (id, ...inner) => [`execute_tool ${id}`, ...under([...CHECKS, ...inner])];

test("a server sends one connected trace for a workflow, an async call and an MCP call, under the caller's span", async () => {
  const { spans, requests, env } = await startReceiver();
  const more = { OTEL_SERVICE_NAME: 'tools', OTEL_EXPORTER_OTLP_HEADERS: 'x-key=abc' };
  const { request, output, url } = await startServer(makeProject(WORKFLOW), ['--json'], { env: { ...env, ...more } });
  const named = (name) => until(() => spans.find((span) => span.name === name));
  const echo = (body, traceparent) =>
    request('POST', '/v1/skills/echo/call', { input: { text: 'private words' }, ...body }, { traceparent });

  const { body } = await request('POST', '/v1/skills/flow/call', { input: {} }, { traceparent: TRACEPARENT });
  expect(body).toMatchObject({ ok: true, trace_id: TRACE_ID });
  const [flow] = await Promise.all([named('execute_tool flow'), named('execute_tool mail')]);
  await until(() => spans.every((span) => ancestry(spans, span).at(-1) === CALLER_SPAN));
  expect(new Set(spans.map(({ traceId }) => traceId))).toEqual(new Set([TRACE_ID]));
  const failed = ['attempt ! SKILL_EXECUTION_FAILED', '  wait', '  run code ! SKILL_EXECUTION_FAILED'];
  const flaky = call('flaky', ...failed, ...attempt('code', ...call('echo', ...attempt('code'))));
  const order = call('order', ...attempt('code'), ...call('mail', ...attempt('code')));
  expect(outline(spans, flow.parentSpanId)).toEqual(call('flow', ...attempt('steps', ...flaky, ...order)));
  expect(ancestry(spans, flow)).toEqual([flow.name, 'POST /v1/skills/{id}/call', CALLER_SPAN]);
  expect(spans.flatMap(({ attributes }) => attributes['skillyard.step'] ?? [])).toEqual(['look', 'buy']);
  expect(flow).toMatchObject({
    kind: 1,
    resource: { 'service.name': 'tools' },
    attributes: {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': 'flow',
      'skillyard.call.id': body.call_id,
    },
  });
  expect(requests[0]).toMatchObject({ url: '/v1/traces', headers: { 'x-key': 'abc' } });
  expect(output.stderr.split('\n').find((line) => line.includes('placing'))).toContain(TRACE_ID);

  spans.length = 0;
  await echo({}, `00-${'1'.repeat(32)}-${CALLER_SPAN}-00`);
  await echo({ async: true }, TRACEPARENT);
  await named('submit echo');
  const job = await named('execute_tool echo');
  expect(ancestry(spans, job).slice(0, 2)).toEqual(['execute_tool echo', 'submit echo']);
  expect(spans.filter(({ traceId }) => traceId !== TRACE_ID)).toEqual([]);

  spans.length = 0;
  const reply = [{ id: 'c', function: { name: 'echo', arguments: '{}' } }];
  await request('POST', '/v1/tools/run?format=openai', { reply }, { traceparent: TRACEPARENT });
  await request('POST', '/v1/ask', { text: 'echo' }, { traceparent: TRACEPARENT });
  await named('POST /v1/ask');
  expect(outline(spans, CALLER_SPAN)).toEqual([
    'POST /v1/tools/run',
    ...under(call('echo', ...attempt('code'))),
    'POST /v1/ask ! SKILL_UNAVAILABLE',
    '  invoke_agent skillyard ! SKILL_UNAVAILABLE',
  ]);

  spans.length = 0;
  const params = { name: 'echo', arguments: {}, _meta: { traceparent: TRACEPARENT } };
  const mcp = (sent) =>
    fetch(`${url}/mcp`, {
      method: 'POST',
      headers: {
        authorization: `Bearer ${ADMIN_TOKEN}`,
        accept: 'application/json, text/event-stream',
        'content-type': 'application/json',
        traceparent: `00-${'2'.repeat(32)}-${'3'.repeat(16)}-01`,
      },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: sent }),
    }).then((response) => response.text());
  await mcp(params);
  await mcp({ name: 'made-up', arguments: {} });
  const [door] = await Promise.all([named('tools/call echo'), named('tools/call')]);
  expect(outline(spans, CALLER_SPAN)).toEqual(['tools/call echo', ...under(call('echo', ...attempt('code')))]);
  expect(door).toMatchObject({
    kind: 2,
    attributes: { 'mcp.method.name': 'tools/call' },
    links: [{ spanId: '3'.repeat(16) }],
  });
  expect(outline(spans, '3'.repeat(16))).toEqual([
    'tools/call ! tool_error',
    '  execute_tool ! SKILL_NOT_FOUND',
    '    authorise ! SKILL_NOT_FOUND',
  ]);
  expect(requests.map((each) => each.body).join('')).not.toMatch(/private words|Not yet/);
});

test("ask joins the model's turns and its calls, and a library call joins the program's active span", async () => {
  const { spans, env } = await startReceiver();
  setEnv(env);
  const replies = [
    { tool_calls: [{ id: 'call_7', function: { name: 'echo', arguments: '{}' } }] },
    { content: 'Done.' },
  ];
  const model = await startMock((_, response) =>
    response.end(JSON.stringify({ choices: [{ message: replies.shift() }], usage: { prompt_tokens: 12 } })),
  );
  const { yard } = await startYard(ECHOES, { 'skillyard.yaml': `llm: { base_url: '${model.url}', model: tiny }` });
  const { context, trace, ROOT_CONTEXT } = await import('@opentelemetry/api');

  expect(await yard.ask('echo', { traceparent: TRACEPARENT })).toMatchObject({ status: 'answered' });
  const fresh = await yard.call('echo');
  const active = { traceId: '4'.repeat(32), spanId: '5'.repeat(16), traceFlags: 1 };
  context.setGlobalContextManager({ active: () => trace.setSpanContext(ROOT_CONTEXT, active), disable() {} });
  const joining = yard.call('echo');
  context.disable();
  const joined = await joining;
  await yard.close();

  const asked = ['chat tiny', ...call('echo', ...attempt('code')), 'chat tiny'];
  expect(outline(spans, CALLER_SPAN)).toEqual(['invoke_agent skillyard', ...under(asked)]);
  expect(spans.find(({ name }) => name === 'chat tiny').attributes['gen_ai.usage.input_tokens']).toBe(12);
  expect(spans.filter(({ attributes }) => attributes['gen_ai.tool.call.id'] === 'call_7')).toHaveLength(1);
  const spanOf = ({ call_id }) => spans.find(({ attributes }) => attributes['skillyard.call.id'] === call_id);
  expect(spanOf(fresh).traceId).toBe(fresh.trace_id);
  expect(spanOf(fresh).parentSpanId).toBeUndefined();
  expect([joined.trace_id, spanOf(joined).parentSpanId]).toEqual([active.traceId, active.spanId]);
});

test('payloads that the operator asks for are masked, also a secret that one skill hands to another', async () => {
  const { spans, requests, env } = await startReceiver();
  setEnv(env);
  const pass = `module.exports = async (input, c) => {
    await c.invoke('throws', { text: c.secrets.KEY }).catch(() => {});
    return c.invoke('echo', { ...input, header: 'Key ' + c.secrets.KEY });
  };`;
  const { runtime, call: run } = await startProject(
    ECHOES,
    skill('throws', `module.exports = async ({ text }) => { throw new Error('Refused ' + text); };`),
    skill('pass', pass, { dependencies: ['echo', 'throws'], required_secrets: ['KEY'] }),
    { 'skillyard.yaml': 'telemetry: { payloads: true }' },
  );
  await (await runtime.secrets.ofProject()).set(OPERATOR, 'KEY', SECRET, 'pass');
  const input = {
    city: 'Oslo',
    max_tokens: 5,
    apiKey: 'abc',
    url: 'https://me:pw@example.com/?token=t',
    note: 'eyJa.eyJb.c',
  };

  expect((await run('pass', input)).ok).toBe(true);
  await run('echo', { text: 'x'.repeat(40_000) });
  await runtime.close();

  const [nested, large] = spans.filter(({ name }) => name === 'execute_tool echo').map(({ attributes }) => attributes);
  const shown = {
    city: 'Oslo',
    max_tokens: 5,
    apiKey: '[redacted]',
    url: 'https://me:***@example.com/?token=***',
    note: '[redacted]',
    header: 'Key [redacted]',
  };
  expect(JSON.parse(nested['gen_ai.tool.call.arguments'])).toEqual(shown);
  expect(JSON.parse(nested['gen_ai.tool.call.result'])).toEqual(shown);
  expect(large['gen_ai.tool.call.result']).toBe('"[40011 characters, left out]"');
  expect(spans.find(({ name }) => name === 'execute_tool throws').status.message).toContain('Refused [redacted]');
  expect(requests.map(({ body }) => body).join('')).not.toContain(SECRET);
});

test('the standard variables choose the encoding and the sampler, or switch tracing off; no failure reaches a call', async () => {
  const { requests, env } = await startReceiver();
  const refusing = await startMock((_, response) => response.writeHead(401).end());
  const dir = makeProject({ 'skills/notes/SKILL.md': '---\nname: notes\ndescription: Some notes.\n---\nRead me.' });
  const runWith = async (more) => {
    setEnv({ ...env, ...more });
    const { runtime, call: run, logs } = await openProject(dir, { longLived: false });
    const result = await run('notes');
    await runtime.close();
    setEnv(Object.fromEntries(Object.keys(more).map((name) => [name, undefined])));
    expect(result.ok).toBe(true);
    return { result, sent: requests.splice(0), warnings: logs.map(({ message }) => message).join('\n') };
  };

  const { result, sent } = await runWith({ OTEL_EXPORTER_OTLP_PROTOCOL: undefined });
  expect(sent[0].headers['content-type']).toBe('application/x-protobuf');
  expect(sent[0].body.includes(Buffer.from(result.trace_id, 'hex'))).toBe(true);
  for (const [more, warning] of [
    [{ OTEL_TRACES_SAMPLER: 'always_off' }, /^$/],
    [{ OTEL_SDK_DISABLED: 'TRUE' }, /^$/],
    [{ OTEL_TRACES_EXPORTER: 'none' }, /^$/],
    [{ OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, /http\/protobuf/],
    [{ OTEL_EXPORTER_OTLP_ENDPOINT: 'collector:4318' }, /must be a URL/],
    [{ OTEL_EXPORTER_OTLP_ENDPOINT: refusing.url }, /cannot be sent \(Unauthorized/],
  ]) {
    expect(await runWith(more)).toMatchObject({ sent: [], warnings: expect.stringMatching(warning) });
  }
});

test('without the variables, nothing of OpenTelemetry is loaded', async () => {
  const { env } = await startReceiver();
  const program = `
    const yard = await (await import(${JSON.stringify(join(ROOT, 'dist/index.js'))})).createYard({ dir: process.argv[1] });
    await yard.call('none');
    await yard.close();
    const { cache } = (await import('node:module')).createRequire('/');
    console.log(Object.keys(cache).some((path) => path.includes('@opentelemetry')));`;
  const loads = async (more) => {
    const args = ['--input-type=module', '--eval', program, makeProject(ECHOES)];
    return (
      await promisify(execFile)(process.execPath, args, { env: { PATH: process.env.PATH, ...more } })
    ).stdout.trim();
  };
  expect(await Promise.all([loads({}), loads(env)])).toEqual(['false', 'true']);
});

test('a malformed traceparent is ignored, and a later version is read', () => {
  const later = TRACEPARENT.replace(/^00/, '01');
  expect([` ${TRACEPARENT} `, `${later}-more`].map(validTraceparent)).toEqual([TRACEPARENT, later]);
  const zeroed = [TRACE_ID, CALLER_SPAN].map((id) => TRACEPARENT.replace(id, '0'.repeat(id.length)));
  for (const sent of [...zeroed, `${TRACEPARENT}-more`, `${later}x`, TRACEPARENT.replace(/^00/, 'ff'), 'none', 7])
    expect(validTraceparent(sent)).toBeUndefined();
});
