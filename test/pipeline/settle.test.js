import { expect, onTestFinished, test, vi } from 'vitest';
import { runCli, startServer } from '../support/cli.js';
import { startLedger } from '../support/ledger.js';
import { startMock } from '../support/mock-server.js';
import { makeProject, skill } from '../support/project.js';
import { PYTHON, pythonSkill } from '../support/python.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const MODEL = { id: 'model', roles: ['admin'], door: 'mcp' };
const CRASH = 'module.exports = () => process.exit(1);';

function skipAhead(ms) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ms, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}

test('an unknown outcome shows its input and key until it is settled', async () => {
  const dir = makeProject(skill('pay', CRASH));
  const { request } = await startServer(dir);
  const pay = (input, headers) => request('POST', '/v1/skills/pay/call', { input }, headers);
  await pay({ sum: 1 });
  const { call_id } = (await pay({ sum: 2 }, { 'idempotency-key': 'order-2' })).body;
  const { items } = (await request('GET', '/v1/calls?code=OUTCOME_UNKNOWN')).body;
  expect(items).toMatchObject([{ input: { sum: 2 }, idempotency_key: 'order-2' }, { input: { sum: 1 } }]);
  expect((await runCli(dir, ['calls', '--code', 'outcome_unknown'])).stdout).toMatch(/order-2\s+\{"sum":2\}/);
  const settled = (await request('POST', `/v1/calls/${call_id}/settle`, { outcome: 'succeeded' })).body;
  expect([settled.ok, settled.input, settled.idempotency_key]).toEqual([true, undefined, undefined]);
});

test('the input of an effect outlasts a killed server only where its outcome is unknown', async () => {
  const ledger = await startLedger();
  const dir = makeProject(ledger.skill('pay'));
  const server = await startServer(dir);
  const pay = (input, headers) => server.request('POST', '/v1/skills/pay/call', { input }, headers).catch(() => {});
  await pay({ sum: 0 });
  const inputs = [{ sum: 1 }, { sum: 2 }, { text: 'x'.repeat(100_000) }];
  for (const [at, input] of inputs.entries()) {
    void pay({ ...input, hold: true }, at === 1 ? { 'idempotency-key': 'order-2' } : {});
    await until(() => ledger.entries.length === at + 2);
  }
  server.child.kill('SIGKILL');
  await server.exited;
  skipAhead(11_000);
  const { runtime } = await openProject(dir);
  const { items } = await runtime.calls.list(OPERATOR, {});
  const calls = await Promise.all(items.map(({ call_id }) => runtime.calls.get(OPERATOR, call_id)));
  expect(calls).toMatchObject([
    { input: { truncated: true, start: expect.stringContaining('xxx') } },
    { input: { sum: 2 }, idempotency_key: 'order-2' },
    { input: { sum: 1 } },
    { ok: true },
  ]);
  expect(calls[3].input).toBeUndefined();
});

test('the key of an unknown outcome outlasts retention', async () => {
  const before = await startProject(skill('pay', CRASH), skill('fine', 'module.exports = () => 1;'));
  const keyed = { idempotencyKey: 'order' };
  const { call_id } = await before.call('pay', { sum: 5 }, keyed);
  const known = await before.call('fine', {}, keyed);
  await before.runtime.close();
  // A project is pruned, a little, each time that it closes.
  await until(async () => {
    skipAhead(400 * 86_400_000);
    const { runtime } = await openProject(before.dir);
    const kept = await runtime.calls.get(OPERATOR, known.call_id).catch(() => false);
    await runtime.close();
    return !kept;
  });
  const { runtime, call } = await openProject(before.dir);
  expect(await call('pay', { sum: 5 }, keyed)).toMatchObject({ call_id, replayed: true });
  expect(await runtime.calls.get(OPERATOR, call_id)).toMatchObject({ input: { sum: 5 }, idempotency_key: 'order' });
  await runtime.calls.settle(OPERATOR, call_id, { outcome: 'failed' });
  expect((await call('pay', { sum: 5 }, keyed)).replayed).toBeUndefined();
});

test('a call that asks for approval is marked while an identical one is unsettled', async () => {
  const { runtime, call } = await startProject(skill('pay', CRASH, { approval_required: true }));
  const ask = (input, idempotencyKey, caller = MODEL) => call('pay', input, { caller, idempotencyKey });
  const { call_id } = await ask({ sum: 5, to: 'a' }, 'first');
  expect(await runtime.approvals.approve(OPERATOR, call_id)).toMatchObject({
    error_code: 'OUTCOME_UNKNOWN',
    input: { sum: 5, to: 'a' },
  });
  expect((await ask({ to: 'a', sum: 5 }, 'second')).error.details.same_as_unsettled).toBe(call_id);
  await ask({ sum: 6, to: 'a' }, 'third');
  await ask({ sum: 5, to: 'a' }, 'fourth', { ...MODEL, tenant: 'other' });
  const marks = async () => (await runtime.approvals.list(OPERATOR)).map((pending) => pending.same_as_unsettled);
  expect(await marks()).toEqual([call_id, undefined, undefined]);
  await runtime.calls.settle(OPERATOR, call_id, { outcome: 'failed' });
  expect(await marks()).toEqual([undefined, undefined, undefined]);
});

const CLIENTS = {
  http: (url, manifest) => ({
    'skills/pay/skill.yaml': JSON.stringify({
      id: 'pay',
      description: 'Pays.',
      ...manifest,
      input_schema: { type: 'object', properties: { how: { type: 'string' } }, required: ['how'] },
      http: { method: 'POST', url: `${url}/\${input.how}` },
    }),
  }),
  node: (url, manifest) =>
    skill(
      'pay',
      `module.exports = async ({ how }) => {
        const reply = await fetch('${url}/' + how, { method: 'POST' }).catch(() => undefined);
        if (!reply?.ok) throw new Error('The payment failed.');
        return reply.text();
      };`,
      manifest,
    ),
  python: (url, manifest) =>
    pythonSkill(
      'pay',
      `from urllib.request import urlopen\ndef execute(input, context):\n    return urlopen("${url}/" + input["how"], b"").read().decode()\n`,
      manifest,
    ),
};

test.for(Object.keys(CLIENTS))(
  '%s: an effect whose request got no whole reply must be settled',
  async (kind, { skip }) => {
    if (kind === 'python' && !PYTHON) skip();
    const bank = await startMock((request, response) => {
      if (request.url === '/cut') request.socket.destroy();
      if (request.url === '/half')
        response.writeHead(200, { 'content-length': 9 }).write('{', () => response.destroy());
      if (request.url === '/error') response.writeHead(500, { connection: 'close' }).end();
    });
    const manifest = { network_policy: { allowed_hosts: [bank.host], timeout_ms: 1000 } };
    const { call, runtime } = await startProject(CLIENTS[kind](bank.url, manifest));
    for (const how of ['cut', 'half', 'silent', 'error']) await call('pay', { how });
    bank.server.closeAllConnections();
    bank.server.close();
    expect((await call('pay', { how: 'unreachable' })).error.code).toBe('SKILL_EXECUTION_FAILED');
    const { items } = await runtime.calls.list(OPERATOR, { code: 'OUTCOME_UNKNOWN' });
    expect(items.map(({ input }) => input.how)).toEqual(['silent', 'half', 'cut']);
  },
);
