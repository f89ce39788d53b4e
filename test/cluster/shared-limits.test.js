import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Attempt } from '../../src/core/attempt.js';
import { Cancellation } from '../../src/core/cancellation.js';
import { SkillError } from '../../src/core/errors.js';
import { sharedLimits } from '../../src/extensions/cluster/shared/shared-limits.js';
import { chain } from '../../src/pipeline/stage.js';
import { admit } from '../../src/pipeline/stages/admit.js';
import { breakCircuit } from '../../src/pipeline/stages/breaker.js';
import { limitCallerRate, limitSkillRate } from '../../src/pipeline/stages/rate-limit.js';
import { until } from '../support/until.js';
import { startShared } from './shared-nodes.js';

const BREAKER = { error_rate: 0.6, window_ms: 600_000, min_calls: 4, open_ms: 60_000 };
const fail = () => Promise.reject(new SkillError('SKILL_EXECUTION_FAILED', 'No.'));

/** One node's stages for a skill. A call runs `work`, and gives 'ok' or its error's code. */
function pathOn({ shared, settings, log }, limits = {}, sourceDigest = 'first') {
  const manifest = { circuit_breaker: BREAKER, limits: { queue_timeout_ms: 30_000, ...limits } };
  // Nodes with different runtimes build different snapshots of one source.
  const skill = { id: 'work', version: '1.0.0', manifest, code: { ready: { digest: randomUUID(), sourceDigest } } };
  const counted = sharedLimits(shared);
  const stages = [
    limitCallerRate(settings, counted),
    limitSkillRate(skill, counted),
    breakCircuit(skill, counted.breaker(skill), log),
    admit(skill, new Map(), settings, counted),
  ];
  const path = chain(stages, async (call) => call.work?.());
  return (work, more) =>
    path({
      work,
      caller: { id: 'ann' },
      priority: 0,
      attempt: new Attempt(),
      cancellation: new Cancellation(),
      ...more,
    }).then(
      () => 'ok',
      (error) => error.code,
    );
}

/** Work that lasts until `end`. */
function held() {
  const hold = { running: 0 };
  const ended = new Promise((resolve) => (hold.end = resolve));
  hold.work = () => (hold.running++, ended);
  return hold;
}

function skipAhead(ms) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ms, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}

async function twoNodes(options) {
  const started = await startShared(options);
  return { ...started, nodes: [await started.join(), await started.join()] };
}

const count = (codes, code) => codes.filter((each) => each === code).length;

test('both rate limits hold over all nodes, and the window slides', async () => {
  const { nodes } = await twoNodes({ limits: { caller_calls_per_minute: 10 } });
  const paths = nodes.map((node) => pathOn(node, { calls_per_minute: 15 }));
  const burst = (id) => Promise.all(Array.from({ length: 40 }, (_, n) => paths[n % 2](undefined, { caller: { id } })));
  const [ann, bob] = [await burst('ann'), await burst('bob')];
  expect([count(ann, 'ok'), count(ann, 'RATE_LIMITED'), count(bob, 'ok')]).toEqual([10, 30, 5]);
  expect(await paths[0](undefined, { mode: 'job' })).toBe('ok');

  const [{ shared, redis }] = nodes;
  expect(await shared.countCall('skill:work@1.0.0', 15, 60_000)).toBeGreaterThan(30_000);
  for (let calls = 0; calls < 6; calls++) await until(async () => (await shared.countCall('brief', 2, 30)) === 0);
  expect(await redis.client.llen('test:rate:brief')).toBeLessThanOrEqual(2);
});

test("one caller's failures open its own circuit on every node, and several callers' open it for all", async () => {
  const { nodes } = await twoNodes();
  const [a, b] = nodes.map((node) => pathOn(node));
  const as = (id, more) => ({ caller: { id, ...more } });
  for (const path of [a, b, a, b]) await path(fail);
  await until(async () => (await a()) === 'CIRCUIT_OPEN' && (await b()) === 'CIRCUIT_OPEN');
  expect(await b(undefined, as('bob'))).toBe('ok');
  // The success, once it is reported, makes every node forget who failed before it.
  await until(async () => (await nodes[0].redis.client.keys('test:failers:*')).length === 0);
  await b(fail, as('cat'));
  await b(fail, as('eve'));
  expect(nodes[1].logs.filter(({ data }) => data?.scope === 'all')).toEqual([]);
  await a(fail, as('fay'));
  await until(async () => (await b(fail, as('dan'))) === 'CIRCUIT_OPEN');
  expect(await a(undefined, as('gus'))).toBe('CIRCUIT_OPEN');
  expect(await b(undefined, as('bob'))).toBe('ok');
  await until(async () => (await a(undefined, as('gus'))) === 'ok');

  const [c, d] = nodes.map((node) => pathOn(node, {}, 'edited'));
  for (let n = 0; n < 12; n++) await [c, d][n % 2](fail, as('anonymous', { anonymous: true, session: `s${n}` }));
  expect(await c()).toBe('ok');
});

test('failures count together, all nodes see the opening, and one of them probes', async () => {
  const { nodes, join } = await twoNodes();
  const [a, b] = nodes.map((node) => pathOn(node));
  const seenByAll = (code) => until(async () => (await a()) === code && (await b()) === code);
  for (const path of [a, b, a, b]) expect(await path(fail)).toBe('SKILL_EXECUTION_FAILED');
  await seenByAll('CIRCUIT_OPEN');
  expect(await pathOn(await join())()).toBe('CIRCUIT_OPEN');
  const onlooker = { id: 'work', version: '1.0.0', manifest: { circuit_breaker: BREAKER } };
  const { circuits } = sharedLimits(nodes[0].shared).breaker(onlooker);
  await until(() => circuits.refuses(Date.now(), { id: 'ann' }));
  expect(await pathOn(nodes[0], {}, 'edited')()).toBe('ok');

  skipAhead(61_000);
  expect(await a(fail)).toBe('SKILL_EXECUTION_FAILED');
  expect(await b()).toBe('CIRCUIT_OPEN');

  skipAhead(61_000);
  const probe = held();
  const refused = [];
  const calls = [a, b, a, b, a, b].map((path) => path(probe.work).then((code) => refused.push(code)));
  await until(() => refused.length === 5 && probe.running > 0);
  expect([probe.running, count(refused, 'CIRCUIT_OPEN')]).toEqual([1, 5]);
  probe.end();
  await Promise.all(calls);
  await seenByAll('ok');
  expect([await a(fail), await a()]).toEqual(['SKILL_EXECUTION_FAILED', 'ok']);
  expect(nodes.flatMap(({ logs }) => logs).filter(({ event }) => event === 'circuit_opened')).toHaveLength(1);
});

test("one node's successes outweigh another's failures", async () => {
  const { nodes } = await twoNodes();
  const [a, b] = nodes.map((node) => pathOn(node));
  await Promise.all(Array.from({ length: 10 }, () => a()));
  await until(async () => (await nodes[1].redis.client.keys('test:outcomes:*')).length > 0);
  for (let calls = 0; calls < 15; calls++) expect(await b(fail)).toBe('SKILL_EXECUTION_FAILED');
  expect(await b()).toBe('CIRCUIT_OPEN');
});

test('max_concurrent holds over all nodes, with priorities, cancellation and the queue timeout', async () => {
  const { nodes } = await twoNodes();
  const paths = nodes.map((node) => pathOn(node, { max_concurrent: 3 }));
  let running = 0;
  let most = 0;
  const work = async () => {
    most = Math.max(most, ++running);
    await until(() => most >= 3);
    await nextTurn();
    running--;
  };
  const codes = await Promise.all(Array.from({ length: 80 }, (_, n) => paths[n % 2](work)));
  expect([count(codes, 'ok'), most]).toEqual([80, 3]);

  const [a, b] = nodes.map((node) => pathOn(node, { max_concurrent: 1 }));
  const first = held();
  const holding = a(first.work);
  await until(() => first.running);
  const order = [];
  const waiting = [0, 50].map((priority) => b(() => order.push(priority), { priority }));
  const cancellation = new Cancellation();
  const unwanted = b(undefined, { cancellation });
  expect(await pathOn(nodes[1], { max_concurrent: 1, queue_timeout_ms: 30 })()).toBe('OVERLOADED');
  cancellation.cancel('cancelled');
  expect(await unwanted).toBe('CANCELLED');
  first.end();
  await Promise.all([holding, ...waiting]);
  expect(order).toEqual([50, 0]);
});

test("a running call's permit outlasts a restart of Redis, and a dead node's comes back", async () => {
  const { nodes, server } = await twoNodes();
  const [a, b] = nodes.map((node) => pathOn(node, { max_concurrent: 1 }));
  const forever = held();
  void a(forever.work);
  await until(() => forever.running);
  const waiting = b();
  await server.stop();
  expect(await waiting).toBe('STORE_UNAVAILABLE');
  await server.start();
  await nodes[1].connected();
  await until(() => nodes[1].redis.client.exists('test:permits:work@1.0.0'));
  expect((await nodes[1].redis.client.keys('*')).filter((key) => !key.startsWith('test:'))).toEqual([]);
  nodes[0].redis.close();
  expect(await nodes[1].shared.permits.take('work@1.0.0', 1)).toBeUndefined();
  const next = b();
  skipAhead(10_000);
  expect(await next).toBe('ok');
});

test('while Redis hangs, only what needs it fails, each node keeps a breaker, and all recovers', async () => {
  const { join, server } = await startShared();
  const node = await join();
  const [plain, limited, gated] = [{}, { calls_per_minute: 9 }, { max_concurrent: 1 }].map((limits) =>
    pathOn(node, limits),
  );
  server.pause();
  expect(await plain()).toBe('ok');
  expect(node.redis.client.status).toBe('ready');
  expect(await limited()).toBe('STORE_UNAVAILABLE');
  // Now that the hang is known, a refusal comes before the event loop has turned twice.
  const refusals = Promise.all([limited(), gated(), node.shared.cache.get('s', 'k').catch(({ code }) => code)]);
  expect(await Promise.race([refusals, nextTurn().then(() => nextTurn())])).toEqual(Array(3).fill('STORE_UNAVAILABLE'));
  for (let calls = 0; calls < 3; calls++) await plain(fail);
  expect(await plain()).toBe('CIRCUIT_OPEN');

  server.resume();
  await node.connected();
  skipAhead(61_000);
  expect([await limited(), await gated(), await plain(), await plain()]).toEqual(Array(4).fill('ok'));
  const told = node.logs.filter(({ message }) => message.includes('Redis'));
  expect(told.map(({ level }) => level)).toEqual(['warn', 'info']);
});
