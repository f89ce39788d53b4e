import { expect, test } from 'vitest';
import { runCli, startServer } from '../support/cli.js';
import { startLedger } from '../support/ledger.js';
import { makeProject } from '../support/project.js';
import { until } from '../support/until.js';

const workflow = (id, steps) => ({
  [`skills/${id}/skill.yaml`]: JSON.stringify({ id, description: 'Places an order.', steps }),
});

test("revoking cancels a token's calls that wait for approval, and names its async calls", async () => {
  const ledger = await startLedger();
  const note = (what, more) => ({ skill: 'note', input: { what, ...more } });
  const dir = makeProject(
    ledger.skill('note'),
    ledger.skill('pay', { approval_required: true }),
    workflow('order', [
      { id: 'reserve', ...note('reserved'), compensate: note('freed') },
      { id: 'pay', skill: 'pay', optional: true },
      { id: 'ship', skill: 'note', input: { what: 'shipped', paid: '${steps.pay.output}' } },
    ]),
  );
  const create = async () =>
    JSON.parse((await runCli(dir, ['token', 'create', '--user', 'ann', '--role', 'admin', '--json'])).stdout);
  const [old, fresh] = [await create(), await create()];
  const { request } = await startServer(dir);
  const call = async ({ token }, id, body) =>
    (await request('POST', `/v1/skills/${id}/call`, body, { authorization: `Bearer ${token}` })).body.call_id;
  const show = async (id) => (await request('GET', `/v1/calls/${id}`)).body;

  const waiting = await call(old, 'pay', { input: { sum: 1 } });
  const kept = await call(fresh, 'pay', { input: { sum: 2 } });
  const run = await call(old, 'order', { input: {} });
  const job = await call(old, 'note', { input: { what: 'job', hold: true }, async: true });
  await until(() => ledger.entries.length === 2);

  const { body } = await request('POST', `/v1/tokens/${old.id}/revoke`);
  expect(body).toMatchObject({ cancelled_calls: [waiting, run, expect.any(String)], continuing_calls: [job] });
  expect((await show(waiting)).result.error).toMatchObject({ code: 'CANCELLED', details: { cause: 'revoked' } });
  await until(async () => (await show(run)).error_code === 'CANCELLED');
  expect(ledger.entries.map(({ what }) => what)).toEqual(['reserved', 'job', 'freed']);
  expect((await request('GET', '/v1/approvals')).body.items).toMatchObject([{ call_id: kept }]);

  const { stdout } = await runCli(dir, ['token', 'revoke', old.id]);
  expect(stdout).toMatch(new RegExp(`go on: ${job}\\n.*--cancel-calls`));
  expect((await show(job)).status).toBe('running');
  expect((await runCli(dir, ['token', 'revoke', old.id, '--cancel-calls'])).stdout).toContain(`calls: ${job}`);
  await until(async () => (await show(job)).status === 'done');
});
