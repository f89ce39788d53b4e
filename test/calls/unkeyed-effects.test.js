import { expect, onTestFinished, test, vi } from 'vitest';
import { startServer } from '../support/cli.js';
import { startLedger } from '../support/ledger.js';
import { makeProject, skill } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const CALLERS = 8;

test('a server that is killed under load leaves a record of every effect, with the outcome of those that had ended', async () => {
  let server;
  const ledger = await startLedger(async (_, number) => {
    if (number === 300) server.child.kill('SIGKILL');
  });
  const code = `module.exports = (input, { callId }) =>
    fetch('${ledger.url}', { method: 'POST', body: JSON.stringify({ ...input, callId }) }).then((reply) => reply.json());`;
  const dir = makeProject(skill('pay', code, { network_policy: { allowed_hosts: [ledger.host] } }));
  server = await startServer(dir);
  const pay = (input) => server.request('POST', '/v1/skills/pay/call', { input });

  pay({ hold: true }).catch(() => {});
  await until(async () => (await server.request('GET', '/v1/calls?status=running')).body.items.length === 1);
  const keepPaying = async () => {
    for (;;) await pay({});
  };
  await Promise.allSettled(Array.from({ length: CALLERS }, keepPaying));
  await server.exited;
  ledger.release();

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 11_000, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  const { runtime } = await openProject(dir);
  const { items } = await runtime.calls.list(OPERATOR, { limit: 1000 });
  const outcomes = new Map(items.map((call) => [call.call_id, call.ok ? 'ok' : call.error_code]));
  const effects = ledger.entries.map(({ callId }) => outcomes.get(callId));
  expect(new Set(effects)).toEqual(new Set(['ok', 'OUTCOME_UNKNOWN']));
  expect([effects[0], effects[299]]).toEqual(['OUTCOME_UNKNOWN', 'OUTCOME_UNKNOWN']);
  // Each caller has one call under way, and perhaps one whose ending was still to be written.
  expect(items.filter(({ ok }) => !ok).length).toBeLessThanOrEqual(1 + 2 * CALLERS);
});
