import { text } from 'node:stream/consumers';
import { createLocalJWKSet, jwtVerify } from 'jose';
import { expect, test, vi } from 'vitest';
import { rules } from '../extensions/market/support.js';
import { teller, told } from '../secrets/support.js';
import { startLedger } from '../support/ledger.js';
import { startMock } from '../support/mock-server.js';
import { ECHO, skill } from '../support/project.js';
import { until } from '../support/until.js';
import { startRoundRobin } from './any-node-proxy.js';
import { startCluster } from './support/cluster.js';

const READS = { side_effect: false, retry_policy: { max_attempts: 1 } };
const FAIL = "module.exports = async () => { throw new Error('No.'); };";
const COUNT = `module.exports = async (input, { cache }) => {
  const count = ((await cache.get('count')) ?? 0) + 1;
  await cache.set('count', count);
  return { count };
};`;
const ROLES = { staff: { allow: ['*'] } };

const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 20 });
const codeOf = (result) => result.error?.code ?? 'ok';

test('callers, secrets, limits, releases and figures are the same on every node', async () => {
  const alerts = [];
  const outside = await startMock(async (request, response) => {
    const body = await text(request);
    if (request.url === '/alerts') alerts.push(body);
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ access_token: 'from-the-provider', token_type: 'Bearer' }));
  });
  const [authorize_url, token_url, redirect_url] = ['authorize', 'token', 'back'].map((end) => `${outside.url}/${end}`);
  const files = {
    ...teller('tell', ['API_KEY']),
    ...teller('calendar', ['CALENDAR']),
    ...skill('count', COUNT, { ...READS, required_secrets: ['API_KEY'], circuit_breaker: { min_calls: 1 } }),
    ...skill('sign', "module.exports = async (input, { token }) => ({ jwt: await token('bank') });", READS),
    ...skill('scarce', ECHO, { ...READS, limits: { calls_per_minute: 3 } }),
    ...skill('unloadable', "throw new Error('Not here.');"),
    ...skill('broken', FAIL, { ...READS, circuit_breaker: { min_calls: 4 } }),
    ...skill('canary', ECHO, { ...READS, version: '1.0.0' }),
    ...skill('canary', FAIL, { ...READS, version: '1.1.0', circuit_breaker: { min_calls: 1000 } }, 'canary-next'),
  };
  const settings = {
    // With no worker, each server runs the calls that it receives.
    cluster: { run_without_workers: true },
    roles: ROLES,
    secrets: { names: { CALENDAR: { oauth: { authorize_url, token_url, redirect_url, client_id: 'test' } } } },
    alerts: { check_every_ms: 500, channels: [{ type: 'webhook', url: `${outside.url}/alerts` }] },
  };
  const cluster = await startCluster({ files, settings });
  const env = { SKILLYARD_ADMIN_TOKEN: '' };
  const [a, b] = await Promise.all([cluster.serve({ env }), cluster.serve({ env })]);
  const proxy = await startRoundRobin([a, b]);

  // Of servers that start together, one makes the first admin token.
  const shown = await until(() => (a.output.stderr + b.output.stderr).match(/sky_\S+/g));
  expect(shown).toHaveLength(1);
  const ask = (method, path, body) => proxy.ask(method, path, body, shown[0]);
  const call = (id) => proxy.call(id, {}, {}, shown[0]);
  const callEach = (id) => proxy.onEach(() => call(id));

  // Only this server learns that the code does not load.
  expect(codeOf(await call('unloadable'))).toBe('SKILL_UNAVAILABLE');

  const created = await cluster.run(['token', 'create', '--user', 'ann', '--role', 'staff', '--json']);
  const ann = JSON.parse(created.stdout);
  const asAnn = (method, path, body) => proxy.ask(method, path, body, ann.token);

  // An account is connected in three requests, each to another server than the last.
  await ask('POST', '/v1/secrets/CALENDAR/grant', { skill: 'calendar' });
  const state = new URL((await asAnn('POST', '/v1/me/secrets/CALENDAR/connect', {})).url).searchParams.get('state');
  const { code } = await asAnn('GET', `/v1/oauth/callback?state=${state}&code=granted`);
  await asAnn('POST', '/v1/me/secrets/CALENDAR/confirm', { code });
  const annsCalls = () => proxy.onEach(() => asAnn('POST', '/v1/skills/calendar/call', { input: {} }));
  expect((await annsCalls()).map((result) => told(result).CALENDAR)).toEqual(Array(2).fill('from-the-provider'));
  await ask('POST', `/v1/tokens/${ann.id}/revoke`, {});
  await eventually(async () => expect((await annsCalls()).map(codeOf)).toEqual(Array(2).fill('UNAUTHENTICATED')));

  await ask('POST', '/v1/secrets/API_KEY', { value: 'the-count-key', skill: 'count' });
  for (const value of ['the-first-value', 'the-second-value']) {
    await ask('POST', '/v1/secrets/API_KEY', { value, skill: 'tell' });
    expect((await callEach('tell')).map((result) => told(result).API_KEY)).toEqual([value, value]);
  }

  // Each server's keys verify what any node has signed.
  const keySets = await proxy.onEach(() => ask('GET', '/.well-known/jwks.json'));
  for (const { output } of await callEach('sign')) {
    for (const keys of keySets) expect((await jwtVerify(output.jwt, createLocalJWKSet(keys))).payload.aud).toBe('bank');
  }

  // The cache is one, for a skill with secrets too.
  const counted = [...(await callEach('count')), ...(await callEach('count'))];
  expect(counted.map(({ output }) => output.count)).toEqual([1, 2, 3, 4]);

  const scarce = [...(await callEach('scarce')), ...(await callEach('scarce'))];
  expect(scarce.map(codeOf)).toEqual(['ok', 'ok', 'ok', 'RATE_LIMITED']);
  const failed = [...(await callEach('broken')), ...(await callEach('broken'))];
  expect(failed.map(codeOf)).toEqual(Array(4).fill('SKILL_EXECUTION_FAILED'));
  expect((await callEach('broken')).map(codeOf)).toEqual(Array(2).fill('CIRCUIT_OPEN'));

  // A call can be looked up on the other server as soon as it is answered.
  const { call_id } = await call('sign');
  expect(await ask('GET', `/v1/calls/${call_id}/tree`)).not.toHaveProperty('error');

  const served = (version) =>
    eventually(async () => expect(await callEach('canary')).toMatchObject([{ version }, { version }]));
  await ask('POST', '/v1/skills/canary@1.0.0/promote', {});
  await served('1.0.0');
  await ask('POST', '/v1/skills/canary@1.1.0/rollout', { percent: 100 });
  await served('1.1.0');
  // The candidate fails, and whichever server sees that first rolls it back for both.
  await served('1.0.0');

  const countOf = (kind) => alerts.join().split(`"kind":"${kind}"`).length - 1;
  const kinds = ['rolled_back', 'circuit_opened', 'skill_broken'];
  await until(() => kinds.every(countOf));
  expect(kinds.map(countOf)).toEqual([1, 1, 1]);
  for (const health of await proxy.onEach(() => ask('GET', '/v1/skills/count/health')))
    expect(health[health.window].succeeded).toBe(4);
  const [found, foundAgain] = await proxy.onEach(() => ask('GET', '/v1/search?q=scarce'));
  expect([found.items[0].id, foundAgain.items[0].id]).toEqual(['scarce', 'scarce']);
  const script = async () => (await fetch(`${proxy.url}/`)).headers.get('etag');
  expect(await proxy.onEach(script)).toEqual(Array(2).fill(await script()));

  // A release through the console's routes, with each request going to the other server.
  const made = await cluster.run(['token', 'create', '--user', 'author', '--role', 'admin', '--json']);
  const author = JSON.parse(made.stdout).token;
  const release = async (version, more) => {
    const manifest = rules('carrier', version);
    const { id } = await proxy.ask('POST', '/v1/market/submissions', { manifest, purpose: 'A test.' }, author);
    const path = `/v1/market/submissions/${id}`;
    await eventually(async () => expect((await ask('GET', path)).status).toBe('in_review'));
    const { digest, review } = await ask('GET', path);
    expect(await ask('POST', `${path}/approve`, { digest, basis: review.basis, ...more })).toMatchObject({
      status: 'released',
    });
    return path;
  };
  const onBoth = (path, expected) =>
    eventually(async () => expect(await proxy.onEach(() => ask('GET', path))).toMatchObject([expected, expected]));
  await onBoth(await release('1.0.0'), { traffic: { percent: 100, current: true } });
  const second = await release('1.1.0', { canary_percent: 10 });
  await onBoth(second, { traffic: { percent: 10, current: false } });
  await onBoth('/v1/catalog?id=carrier', { items: [{ current: true }, { rollout_percent: 10 }] });
  expect(await ask('POST', '/v1/skills/carrier@1.0.0/promote', { dry_run: true })).toEqual({
    ok: true,
    ends_rollout: { version: '1.1.0', percent: 10 },
  });
  expect(await ask('POST', '/v1/skills/carrier@1.1.0/promote', {})).toEqual({ ok: true });
  await onBoth(second, { traffic: { percent: 100, current: true }, changes: { against: '1.0.0' } });
  await onBoth(`${second}/file?path=skill.yaml`, { diff: expect.stringContaining('-version: 1.0.0') });
  expect(await callEach('carrier')).toMatchObject(Array(2).fill({ output: { version: '1.1.0' } }));

  // Without Redis the cache fails, and that is not held against the skill.
  await cluster.redis.stop();
  const without = await Promise.all([callEach('count'), callEach('scarce')]);
  expect(without.flat().map(codeOf)).toEqual(Array(4).fill('STORE_UNAVAILABLE'));
  await cluster.redis.start();
  await eventually(async () => expect((await callEach('count')).map(codeOf)).toEqual(['ok', 'ok']));
  expect(a.output.stderr + b.output.stderr).not.toContain('circuit of count');
}, 180_000);

test('an event is delivered once, a schedule fires once, and a workflow goes on without its node', async () => {
  const ledger = await startLedger();
  const emit = "module.exports = async (input, { emit }) => (await emit('order.placed', input), {});";
  const steps = [
    { id: 'first', skill: 'pay', input: { step: 'first' } },
    { id: 'second', skill: 'confirm', input: { step: 'second' } },
    { id: 'third', skill: 'pay', input: { step: 'third' } },
  ];
  const files = {
    ...skill('order', emit, { emits: ['order.placed'] }),
    ...ledger.skill('receipt', { triggers: [{ event: 'order.placed' }] }),
    ...ledger.skill('tick', { triggers: [{ cron: '* * * * * *', input: { tick: true } }] }),
    ...ledger.skill('pay'),
    ...ledger.skill('confirm', { approval_required: true }),
    'skills/checkout/skill.yaml': JSON.stringify({ id: 'checkout', description: 'Pays in three steps.', steps }),
  };
  const cluster = await startCluster({ files, settings: { roles: ROLES, triggers: { role: 'staff' } } });
  const [a, b, worker] = await Promise.all([cluster.serve(), cluster.serve(), cluster.worker()]);
  const proxy = await startRoundRobin([a, b]);
  const noted = (field) => ledger.entries.flatMap((entry) => entry[field] ?? []);

  for (const order of [1, 2, 3, 4]) expect(codeOf(await proxy.call('order', { order }))).toBe('ok');
  await until(() => noted('order').length >= 4 && noted('tick').length >= 3);
  // A firing's key ends in the time at which it was won.
  const fired = await cluster.query("SELECT idempotency_key AS key FROM calls WHERE skill = 'tick' AND replayed = 0");
  const seconds = fired.map(({ key }) => /-(\d{10})\d{3}\b/.exec(key)[1]);
  expect(seconds.length).toBeGreaterThanOrEqual(3);
  expect(seconds).toEqual([...new Set(seconds)]);

  const { error, call_id } = await a.call('checkout');
  expect(error.code).toBe('APPROVAL_REQUIRED');
  const [, , approver] = await Promise.all([
    a.kill(),
    worker.stop(),
    cluster.run(['token', 'create', '--user', 'ann', '--role', 'admin']),
    cluster.worker(),
  ]);
  const authorization = `Bearer ${approver.stdout.trim()}`;
  await b.request('POST', `/v1/calls/${error.details.call_id}/approve`, {}, { authorization });
  await eventually(async () => expect((await b.request('GET', `/v1/calls/${call_id}`)).body.result?.ok).toBe(true));
  expect(noted('step')).toEqual(['first', 'second', 'third']);
  expect(noted('order').toSorted((x, y) => x - y)).toEqual([1, 2, 3, 4]);
}, 180_000);
