import { spawnSync } from 'node:child_process';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runCli, startServer } from '../support/cli.js';
import { startLedger } from '../support/ledger.js';
import { CLI, makeProject, skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const GUARDED = { approval_required: true };
const MODEL = { id: 'model', roles: ['admin'], door: 'mcp' };
const BOSS = { id: 'boss', roles: ['admin'], door: 'http' };

test('a call waits, survives a restart, and runs once for those who approve together', async () => {
  const ledger = await startLedger();
  const input_schema = { type: 'object', properties: { sum: { type: 'integer' }, unit: { default: 'EUR' } } };
  const before = await startProject(ledger.skill('pay', { ...GUARDED, input_schema }));
  const asked = await before.call('pay', { sum: '5' }, { caller: MODEL });
  expect(asked.error).toMatchObject({ code: 'APPROVAL_REQUIRED', details: { call_id: asked.call_id } });
  await before.runtime.close();

  const { runtime, call } = await openProject(before.dir);
  const again = () => call('pay', { sum: '5' }, { caller: MODEL });
  expect((await again()).call_id).toBe(asked.call_id);
  expect(await runtime.approvals.list(BOSS)).toMatchObject([{ caller: 'model', input: { sum: 5, unit: 'EUR' } }]);
  await expect(runtime.approvals.approve(MODEL, asked.call_id)).rejects.toMatchObject({ code: 'FORBIDDEN' });
  await expect(runtime.approvals.answerElicitation(MODEL, asked.call_id, true)).rejects.toMatchObject({
    code: 'FORBIDDEN',
  });
  const stranger = { id: 'stranger', roles: [], door: 'http', unrestricted: true };
  await expect(runtime.approvals.approve(stranger, asked.call_id)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  expect(ledger.entries).toEqual([]);

  const decisions = await Promise.allSettled(
    [BOSS, OPERATOR].map((who) => runtime.approvals.approve(who, asked.call_id)),
  );
  expect(decisions.map(({ value, reason }) => String(value?.status ?? reason.code)).sort()).toEqual([
    'NOT_FOUND',
    'done',
  ]);
  expect(await again()).toMatchObject({ ok: true, replayed: true, call_id: asked.call_id });
  expect(await again()).toMatchObject({ error: { code: 'APPROVAL_REQUIRED' } });
  expect(ledger.entries).toMatchObject([{ sum: 5, unit: 'EUR' }]);
});

test('an approver sees its own skills behind any backlog of others, and not what they return', async () => {
  const roles = { 'skillyard.yaml': 'roles: { clerk: { approve: [pay] } }' };
  const code = 'module.exports = () => "private";';
  const { runtime, call } = await startProject(skill('pay', code, GUARDED), skill('other', code, GUARDED), roles);
  const clerk = { id: 'clerk', roles: ['clerk'], door: 'http' };
  const ask = (id, input) => call(id, input, { caller: MODEL });
  await Promise.all(Array.from({ length: 1001 }, (_, n) => ask('other', { n })));
  const { call_id } = await ask('pay', {});
  expect(await runtime.approvals.list(BOSS)).toHaveLength(1000);
  expect(await runtime.approvals.list(clerk)).toMatchObject([{ call_id }]);
  const record = await runtime.approvals.approve(clerk, call_id);
  expect(record).toMatchObject({ status: 'done', ok: true });
  expect(JSON.stringify(record)).not.toContain('private');
  expect((await ask('pay', {})).output).toBe('private');

  for (const letter of 'abcd') await ask('pay', { text: letter.repeat(12_000_000) });
  expect((await runtime.approvals.list(clerk)).length).toBe(3);
});

test('a rejection or an expiry is final for its key', async () => {
  const ledger = await startLedger();
  const { runtime, call } = await startProject(ledger.skill('pay', GUARDED));
  const ask = (idempotencyKey) => call('pay', {}, { caller: MODEL, idempotencyKey });
  const [rejected, expired] = [await ask('a'), await ask('b')];
  await runtime.approvals.reject(BOSS, rejected.call_id, 'too much');
  expect((await ask('a')).error).toMatchObject({ code: 'FORBIDDEN', message: expect.stringContaining('too much') });
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 25 * 3_600_000, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  await expect(runtime.approvals.approve(BOSS, expired.call_id)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  expect((await ask('b')).error.details).toEqual({ cause: 'expired' });
  expect(ledger.entries).toEqual([]);
});

test('an approval does not hold for edited code, or for an edited manifest', async () => {
  const code = (text) => `module.exports = () => '${text}';`;
  const before = await startProject(skill('one', code('old'), GUARDED), skill('two', code('old'), GUARDED));
  const asked = await Promise.all(['one', 'two'].map((id) => before.call(id, {}, { caller: MODEL })));
  await before.runtime.close();
  writeFiles(before.dir, { ...skill('one', code('new'), GUARDED), ...skill('two', code('old')) });
  const { runtime } = await openProject(before.dir);
  for (const { call_id } of asked) {
    expect((await runtime.approvals.approve(BOSS, call_id)).result.error.details).toEqual({ cause: 'changed' });
  }
});

test('over HTTP, an async call waits too, and its own token cannot approve it', async () => {
  const ledger = await startLedger();
  const dir = makeProject(ledger.skill('pay', GUARDED));
  const { request } = await startServer(dir);
  const own = (await request('POST', '/v1/skills/pay/call', { input: {}, async: true })).body.call_id;
  await until(async () => (await request('GET', `/v1/calls/${own}`)).body.status === 'waiting');
  expect((await request('POST', `/v1/calls/${own}/approve`, {})).status).toBe(403);
  expect((await request('POST', `/v1/calls/${own}/cancel`, {})).body.error_code).toBe('CANCELLED');
  const other = JSON.parse((await runCli(dir, ['run', 'pay', '--json'])).stdout).call_id;
  expect((await request('GET', '/v1/approvals')).body.items).toMatchObject([{ call_id: other }]);
  expect((await request('POST', `/v1/calls/${other}/approve`, {})).body.result.output).toEqual({ entry: 1 });
});

test('the command needs a terminal, and shows the input first', async ({ skip }) => {
  const dir = makeProject(skill('pay', 'module.exports = () => "paid";', GUARDED));
  const { call_id } = JSON.parse((await runCli(dir, ['run', 'pay', '--to', 'a\u200bb\u{e0100}', '--json'])).stdout);
  expect(await runCli(dir, ['approve', call_id], { stdin: 'y\n' })).toMatchObject({ status: 2 });
  const env = { ...process.env, NODE: process.execPath, CLI, CALL: call_id, DIR: dir };
  const command = '"$NODE" "$CLI" approve "$CALL" --dir "$DIR"';
  const { error, stdout, status } = spawnSync('script', ['-qec', command, '/dev/null'], {
    env,
    input: 'y\n',
    encoding: 'utf8',
  });
  skip(error?.code === 'ENOENT', 'needs the program "script" to make a terminal');
  expect(stdout).toMatch(/a\\u200bb\\udb40\\udd00[^]*Approve[^]*"paid"/);
  expect(status).toBe(0);
});
