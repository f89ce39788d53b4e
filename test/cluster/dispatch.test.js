import { randomBytes } from 'node:crypto';
import { text as bodyOf } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { Cancellation } from '../../src/core/cancellation.js';
import { ADMIN_TOKEN, runCli } from '../support/cli.js';
import { startLedger } from '../support/ledger.js';
import { startMock } from '../support/mock-server.js';
import { ECHO, makeProject, skill } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { until } from '../support/until.js';
import { KEY, startCluster } from './support/cluster.js';

const PURE = { side_effect: false };
/** Tells which node ran it: a sandbox process is a child of its node. */
const WHERE = 'module.exports = async () => ({ node: process.ppid });';
const invoking = (id) =>
  `module.exports = async (input, context) => ({ node: process.ppid, inner: await context.invoke('${id}', input) });`;
const CHATTY = `module.exports = async (input, context) => {
  context.progress(1, 2, 'half');
  context.logger.info('working');
  if (input.hang) await new Promise(() => {});
  return { traceId: context.traceId, callId: context.callId, sessionId: context.sessionId };
};`;

/** A node in this process, for what HTTP does not carry. */
function joinAsLibrary(cluster, options) {
  vi.stubEnv('SKILLYARD_KEY', KEY);
  return openProject(cluster.folder(), options);
}

async function metric(url, name) {
  const text = await (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } })).text();
  return Number(
    text
      .split('\n')
      .find((line) => line.startsWith(name))
      ?.split(' ')[1] ?? 0,
  );
}

test('a call behaves on a worker as it does on one machine', async () => {
  const ledger = await startLedger();
  const files = {
    ...skill('where', WHERE, PURE),
    ...skill('echo', ECHO, {
      ...PURE,
      input_schema: { type: 'object', properties: { n: { type: 'integer' }, text: {} } },
    }),
    ...skill('limited', ECHO, { ...PURE, limits: { calls_per_minute: 3 } }),
    ...skill('chatty', CHATTY, PURE),
    ...skill(
      'emitter',
      `module.exports = async (input, context) => { await context.emit('paid', input); return {}; };`,
      { ...PURE, emits: ['paid'] },
    ),
    ...ledger.skill('listener', { triggers: [{ event: 'paid' }] }),
    ...ledger.skill('pay'),
    ...ledger.skill('wire', { approval_required: true }),
    ...ledger.skill('impatient', { limits: { queue_timeout_ms: 100 } }),
  };
  const settings = { cluster: { quick_ms: 0 }, roles: { robot: { allow: ['listener'] } }, triggers: { role: 'robot' } };
  const cluster = await startCluster({ files, settings });
  const server = await cluster.serve();
  expect((await server.call('where')).output.node, 'no worker is alive').toBe(server.child.pid);

  const worker = await cluster.worker({ args: ['--slots', '1'] });
  await until(async () => (await server.call('where')).output.node === worker.child.pid);
  const { runtime, call } = await joinAsLibrary(cluster);
  const entriesOf = (ref) => ledger.entries.filter((entry) => entry.ref === ref);
  const ended = (id) =>
    until(() => runtime.calls.get(OPERATOR, id).then((record) => record.status === 'done' && record));

  // Counted once by the rate limit, the metrics and the log.
  const limited = [];
  for (let count = 0; count < 4; count++) limited.push((await server.call('limited')).error?.code);
  expect(limited).toEqual([undefined, undefined, undefined, 'RATE_LIMITED']);
  const counts = [server, worker].map(({ url }) => metric(url, 'skillyard_calls_total{skill="limited"}'));
  expect(await Promise.all(counts)).toEqual([4, 0]);
  await until(async () => (await cluster.query("SELECT id FROM calls WHERE skill = 'limited'")).length === 4);

  const text = 'x'.repeat(1024 * 1024);
  const big = await call('echo', { n: '7', text });
  expect(big.error ?? big.output.text === text).toBe(true);
  expect([big.output.n, big.repairs.length]).toEqual([7, 1]);

  const [progress, logs] = [[], []];
  const traceId = '0af7651916cd43dd8448eb211c80319c';
  const hooks = { onProgress: (each) => progress.push(each), onLog: ({ message }) => logs.push(message) };
  const chatty = await call(
    'chatty',
    {},
    { ...hooks, sessionId: 's', traceparent: `00-${traceId}-b7ad6b7169203331-01` },
  );
  expect(chatty.output).toEqual({ traceId, callId: chatty.call_id, sessionId: 's' });
  expect([progress, logs]).toEqual([[{ done: 1, total: 2, message: 'half' }], ['working']]);

  const first = await server.call('pay', { ref: 'keyed' }, { key: 'k' });
  expect(await server.call('pay', { ref: 'keyed' }, { key: 'k' })).toMatchObject({
    call_id: first.call_id,
    replayed: true,
  });
  expect((await server.call('pay', { ref: 'other' }, { key: 'k' })).error.code).toBe('IDEMPOTENCY_CONFLICT');
  expect((await call('emitter', { ref: 'event' })).ok).toBe(true);
  await until(() => entriesOf('event').length === 1);

  const asked = await call('wire', { ref: 'approved' });
  const approved = await runtime.approvals.approve({ ...OPERATOR, door: 'cli' }, asked.call_id);
  expect(approved).toMatchObject({ status: 'done', result: { ok: true } });

  // Cancellation, of a direct call and of an async one.
  const cancellation = new Cancellation();
  const cancelled = await call(
    'chatty',
    { hang: true },
    { cancellation, onProgress: () => cancellation.cancel('cancelled') },
  );
  expect(cancelled.error.code).toBe('CANCELLED');
  const { call_id: hanging } = await runtime.submit({ skill: 'chatty', input: { hang: true }, caller: OPERATOR });
  await until(async () => (await runtime.calls.get(OPERATOR, hanging)).status === 'running');
  await runtime.calls.cancel(OPERATOR, hanging);
  expect((await ended(hanging)).error_code).toBe('CANCELLED');

  // A caller that leaves does not cut an effect short. Meanwhile the one slot is taken.
  const leaving = new Cancellation();
  const held = call('pay', { ref: 'held', hold: true }, { cancellation: leaving });
  await until(() => entriesOf('held').length === 1);
  leaving.cancel('disconnected');
  const ranked = [10, 90, 50].map((priority) => call('pay', { ref: 'ranked', priority }, { priority }));
  const withdrawn = new Cancellation();
  const neverBegun = call('pay', { ref: 'never' }, { cancellation: withdrawn });
  expect((await call('impatient', { ref: 'never' })).error).toMatchObject({
    code: 'OVERLOADED',
    details: { limit: 'limits.queue_timeout_ms' },
  });
  withdrawn.cancel('cancelled');
  expect((await neverBegun).error.code).toBe('CANCELLED');

  // A worker that is told to stop finishes what it has, and says that it is not ready.
  const stopping = worker.stop();
  await until(async () => (await fetch(`${worker.url}/readyz`)).status === 503);
  expect((await fetch(`${worker.url}/v1/skills`)).status).toBe(404);
  ledger.release();
  expect((await held).ok).toBe(true);
  expect(await stopping).toBe(0);
  expect((await Promise.all(ranked)).map(({ ok }) => ok)).toEqual([true, true, true]);
  expect(['keyed', 'event', 'approved', 'held', 'ranked', 'never'].map((ref) => entriesOf(ref).length)).toEqual([
    1, 1, 1, 1, 3, 0,
  ]);
}, 180_000);

test('pools, priorities, nested calls and quick calls', async () => {
  const ledger = await startLedger();
  const gpu = { ...PURE, pool: 'gpu' };
  const files = {
    ...skill('where', WHERE, PURE),
    ...skill('render', WHERE, gpu),
    ...skill('outer', invoking('middle'), { ...PURE, pool: 'default', dependencies: ['middle'] }),
    ...skill('middle', invoking('inner'), { ...gpu, dependencies: ['inner'] }),
    ...skill('inner', WHERE, { ...PURE, pool: 'default' }),
    ...skill('flaky', 'module.exports = () => { throw new Error("no"); };', {
      ...PURE,
      retry_policy: { max_attempts: 1 },
      fallback_skill_id: 'render',
    }),
    ...skill('exotic', WHERE, { ...PURE, pool: 'tpu', fallback_skill_id: 'where' }),
    ...skill('unserved', WHERE, { pool: 'tpu', limits: { queue_timeout_ms: 100 } }),
    ...ledger.skill('pay', { pool: 'gpu' }),
    'skills/flow/skill.yaml': stringify({
      id: 'flow',
      description: 'Pays.',
      steps: [{ id: 'first', skill: 'pay', input: { ref: 'flow' } }],
    }),
  };
  const cluster = await startCluster({ files, settings: { cluster: { quick_ms: 500 } } });
  const spans = [];
  const collector = await startMock(async (request, response) => {
    for (const { scopeSpans } of JSON.parse(await bodyOf(request)).resourceSpans) spans.push(...scopeSpans[0].spans);
    response.end('{}');
  });
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_BSP_SCHEDULE_DELAY: '200',
  };
  const server = await cluster.serve({ env });
  const ended = (id) => until(() => server.request('GET', `/v1/calls/${id}`).then(({ body }) => body.result));
  const stored = await server.call('render', {}, { async: true });
  const plain = await cluster.worker({ env, args: ['--slots', '1'] });
  expect((await server.call('unserved')).error.message).toMatch(/pool "tpu", which has no worker.*Nothing ran/);
  expect((await server.request('GET', `/v1/calls/${stored.call_id}`)).body.status).toBe('queued');

  const special = await cluster.worker({ env, args: ['--pool', 'gpu', '--slots', '1'] });
  const [onServer, onPlain, onGpu] = [server, plain, special].map(({ child }) => child.pid);
  expect((await ended(stored.call_id)).output.node).toBe(onGpu);
  expect(await server.call('flaky')).toMatchObject({
    output: { node: onGpu },
    degraded: { reason: 'fallback', skill: 'render' },
  });
  expect(await server.call('exotic')).toMatchObject({ output: { node: onPlain }, degraded: { reason: 'fallback' } });
  expect(await server.call('flow', {}, { key: 'flow' })).toMatchObject({ ok: true });

  // Each of these needs the default pool's one slot twice.
  for (const { output, trace_id, call_id } of await Promise.all([1, 2, 3].map(() => server.call('outer')))) {
    expect(output).toEqual({ node: onPlain, inner: { node: onGpu, inner: { node: onPlain } } });
    const sql = 'SELECT skill, id, parent_id FROM calls WHERE trace_id = $1 ORDER BY skill';
    const [inner, middle] = await until(() => cluster.query(sql, [trace_id]).then((rows) => rows.length === 3 && rows));
    expect([inner.parent_id, middle.parent_id]).toEqual([middle.id, call_id]);
    // The spans of the three nodes make one tree, with each call on the node that sent it and on the one that ran it.
    await until(() => {
      const own = spans.filter(({ traceId }) => traceId === trace_id);
      const roots = own.filter(({ parentSpanId }) => !own.some(({ spanId }) => spanId === parentSpanId));
      return roots.length === 1 && own.filter(({ name }) => name.startsWith('execute_tool')).length === 6;
    });
  }

  await until(async () => (await server.call('where')).output.node === onServer);
  for (let count = 0; count < 8; count++) expect((await server.call('render')).output.node).toBe(onGpu);

  const held = server.call('pay', { hold: true });
  await until(() => ledger.entries.some(({ hold }) => hold));
  const middling = await server.call('pay', { rank: 90 }, { async: true, priority: 90 });
  const low = server.call('pay', { rank: 0 }, { priority: 0 });
  const high = server.call('pay', { rank: 100 }, { priority: 100 });
  await until(async () => (await cluster.queued('gpu')) === 3);
  const lengths = ['gpu', 'default'].map((pool) => metric(plain.url, `skillyard_queue_length{pool="${pool}"}`));
  expect(await Promise.all(lengths)).toEqual([3, 0]);
  ledger.release();
  await Promise.all([held, low, high, ended(middling.call_id)]);
  expect(ledger.entries.flatMap(({ rank }) => rank ?? [])).toEqual([100, 90, 0]);
}, 180_000);

test('a direct call that has waited goes before a higher priority', async () => {
  const ledger = await startLedger();
  const cluster = await startCluster({ files: ledger.skill('pay', { pool: 'far' }) });
  const { call, runtime } = await joinAsLibrary(cluster, { recovers: true, worker: { pools: ['far'], slots: 1 } });
  const held = call('pay', { hold: true });
  await until(() => ledger.entries.length === 1);
  await runtime.submit({ skill: 'pay', input: { rank: 55 }, priority: 55, caller: OPERATOR });
  await until(async () => (await runtime.shared.queueLength('far')) === 1);
  const patient = call('pay', { rank: 50 }, { priority: 50 });
  const first = async (queue) => (await queue.getRanges(['prioritized'], 0, 0, true))[0];
  await cluster.withQueue('far', (queue) => until(async () => (await first(queue)).startsWith('call-')));
  ledger.release();
  await Promise.all([held, patient, until(() => ledger.entries.length === 3)]);
  expect(ledger.entries.flatMap(({ rank }) => rank ?? [])).toEqual([50, 55]);
});

test("a caller's call does not wait behind another's backlog, however old that is", async () => {
  const ledger = await startLedger();
  const cluster = await startCluster({ files: ledger.skill('pay', { pool: 'far', limits: { max_concurrent: 1 } }) });
  const { call, runtime } = await joinAsLibrary(cluster, { recovers: true, worker: { pools: ['far'], slots: 2 } });
  const as = (id, input) => call('pay', { id, ...input }, { caller: { ...OPERATOR, id } });
  const queued = (length) => until(async () => (await runtime.shared.queueLength('far')) === length);
  const calls = [as('ann', { hold: true })];
  await until(() => ledger.entries.length === 1);
  calls.push(...Array.from({ length: 21 }, (_, n) => as('ann', { n })));
  await queued(20);
  await cluster.withQueue('far', async (queue) => {
    const best = async () => Math.min(...(await queue.getPrioritized()).map(({ priority }) => priority));
    const fresh = await best();
    // Until waiting has earned the backlog's first call ten points.
    await until(async () => (await best()) <= fresh - 1000);
  });
  calls.push(as('bob', { n: 0 }), as('bob', { n: 1 }));
  await queued(22);
  ledger.release();
  expect((await Promise.all(calls)).filter(({ ok }) => !ok)).toEqual([]);
  expect(ledger.entries.findLastIndex(({ id }) => id === 'bob')).toBeLessThan(8);
});

test("async calls reach their version's pool, during a rollout and behind another pool's backlog", async () => {
  const files = {
    ...skill('where', WHERE, { ...PURE, version: '1.0.0', pool: 'near' }),
    ...skill('where', WHERE, { ...PURE, version: '1.1.0', pool: 'far' }, 'where-next'),
  };
  const cluster = await startCluster({ files });
  const { runtime } = await joinAsLibrary(cluster);
  const submit = (ref) => runtime.submit({ skill: ref, input: {}, caller: OPERATOR });
  await runtime.releases.promote(OPERATOR, 'where@1.0.0');
  await runtime.releases.rollout(OPERATOR, 'where@1.1.0', { percent: 100 });
  await Promise.all(Array.from({ length: 100 }, () => submit('where@1.0.0')));
  const { call_id } = await submit('where');

  await joinAsLibrary(cluster, { recovers: true, worker: { pools: ['far'] } });
  const result = await until(async () => (await runtime.calls.get(OPERATOR, call_id)).result);
  expect(result).toMatchObject({ ok: true, version: '1.1.0' });
  expect(await cluster.query("SELECT id FROM calls WHERE status = 'queued'")).toHaveLength(100);
});

test('a workflow goes on elsewhere when its worker is killed, and its caller gets the result', async () => {
  const [ledger, lookUps] = await Promise.all([startLedger(), startLedger()]);
  const steps = [
    { id: 'first', skill: 'pay', input: { step: 'first' } },
    { id: 'look', skill: 'look-up', input: { hold: true }, after: ['first'] },
    { id: 'last', skill: 'pay', input: { step: 'last' }, after: ['look'] },
  ];
  const files = {
    ...ledger.skill('pay'),
    ...lookUps.skill('look-up', PURE),
    'skills/flow/skill.yaml': stringify({ id: 'flow', description: 'Pays twice.', pool: 'default', steps }),
  };
  const cluster = await startCluster({ files });
  const [{ call }, doomed] = await Promise.all([joinAsLibrary(cluster), cluster.worker()]);
  const running = call('flow');
  await until(() => lookUps.entries.length === 1);
  await doomed.kill();
  lookUps.release();
  // Spares the test the wait for its lease.
  await cluster.query('DELETE FROM leases');
  await joinAsLibrary(cluster, { recovers: true, worker: {} });
  expect(await running).toMatchObject({ ok: true, output: { entry: 2 } });
  expect(ledger.entries.map(({ step }) => step)).toEqual(['first', 'last']);
});

test("a node needs the cluster's key, and a worker needs a cluster", async () => {
  const cluster = await startCluster({ files: skill('echo', ECHO) });
  expect((await cluster.run(['list'])).status).toBe(0);
  const [missing, wrong, alone] = await Promise.all([
    cluster.run(['worker'], { env: { SKILLYARD_KEY: '' } }),
    cluster.run(['serve', '--port', '0'], { env: { SKILLYARD_KEY: randomBytes(32).toString('base64') } }),
    runCli(makeProject(), ['worker']),
  ]);
  expect([missing.status, wrong.status, alone.status]).toEqual([1, 1, 1]);
  expect(missing.stderr).toMatch(/needs the same SKILLYARD_KEY/);
  expect(wrong.stderr).toMatch(/SKILLYARD_KEY differs/);
  expect(alone.stderr).toMatch(/no "cluster:"/);
});
