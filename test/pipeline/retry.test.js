import { expect, test } from 'vitest';
import { startLedger } from '../support/ledger.js';
import { startMock } from '../support/mock-server.js';
import { skill } from '../support/project.js';
import { until } from '../support/until.js';
import { startYard } from '../support/yard.js';

const QUICK = { retry_policy: { initial_delay_ms: 1 } };
const READ_ONLY = { ...QUICK, side_effect: false };

test('a skill without side effects is tried again, up to max_attempts', async () => {
  const ledger = await startLedger(({ failUntil }, number) => (number <= failUntil ? { error: {} } : undefined));
  const { yard } = await startYard(ledger.skill('read', READ_ONLY));
  expect(await yard.call('read', { failUntil: 2 })).toMatchObject({ ok: true, output: { entry: 3 }, attempts: 3 });
  expect(await yard.call('read', { failUntil: 99 })).toMatchObject({
    error: { code: 'SKILL_EXECUTION_FAILED', retryable: true },
    attempts: 3,
  });
  expect(ledger.entries).toHaveLength(6);
});

test.for([
  [{ retryable: false }, 'SKILL_EXECUTION_FAILED'],
  [{ code: 'INVALID_INPUT' }, 'INVALID_INPUT'],
])('an error with %j is not retried', async ([error, code]) => {
  const ledger = await startLedger(() => ({ error }));
  const { yard } = await startYard(ledger.skill('read', READ_ONLY));
  expect(await yard.call('read')).toMatchObject({ error: { code, retryable: false }, attempts: 1 });
  expect(ledger.entries).toHaveLength(1);
});

test('a failure after a side effect began is final, and says what side_effect: false would allow', async () => {
  const ledger = await startLedger(() => ({ error: {} }));
  const failing = await startMock((_, response) => response.writeHead(500).end());
  const post = { id: 'post', description: 'Posts.', http: { method: 'POST', url: failing.url } };
  const { yard } = await startYard(ledger.skill('pay', QUICK), ledger.skill('stated', { side_effect: true }), {
    'skills/post/skill.yaml': JSON.stringify({ ...post, network_policy: { allowed_hosts: [failing.host] } }),
  });
  const { error } = await yard.call('pay');
  expect(error).toMatchObject({ code: 'SKILL_EXECUTION_FAILED', retryable: false, details: { effect: 'possible' } });
  expect(error.message).toContain('side_effect: false');
  expect(ledger.entries).toHaveLength(1);
  expect((await yard.call('stated')).error.message).not.toContain('side_effect: false');
  expect((await yard.call('post')).error.message).toMatch(/check before you repeat it\.$/);
});

test("an error thrown with effect: 'none' is retried even with side effects", async () => {
  const ledger = await startLedger((_, number) => (number === 1 ? { error: { effect: 'none' } } : undefined));
  const { yard } = await startYard(ledger.skill('pay', QUICK));
  expect(await yard.call('pay')).toMatchObject({ ok: true, attempts: 2 });
});

test('a timeout, crash or cancellation after a side effect began is OUTCOME_UNKNOWN', async () => {
  const ledger = await startLedger();
  const { yard } = await startYard(
    skill('slow', 'module.exports = () => new Promise(() => {});', { timeout_ms: 50 }),
    skill('quit', 'module.exports = () => process.exit(1);'),
    ledger.skill('pay'),
  );
  const controller = new AbortController();
  const cancelled = yard.call('pay', { hold: true }, { signal: controller.signal });
  await until(() => ledger.entries.length === 1);
  controller.abort();
  const results = [await yard.call('slow'), await yard.call('quit'), await cancelled];
  expect(results.map(({ error, attempts }) => [error.code, error.details.cause, error.retryable, attempts])).toEqual([
    ['OUTCOME_UNKNOWN', 'TIMEOUT', false, 1],
    ['OUTCOME_UNKNOWN', 'PROCESS_CRASHED', false, 1],
    ['OUTCOME_UNKNOWN', 'CANCELLED', false, 1],
  ]);
});

test('cancellation ends the wait between attempts', async () => {
  const ledger = await startLedger(() => ({ error: {} }));
  const { yard, logs } = await startYard(
    ledger.skill('read', { side_effect: false, retry_policy: { initial_delay_ms: 60_000 } }),
  );
  const controller = new AbortController();
  const result = yard.call('read', {}, { signal: controller.signal });
  await until(() => logs.some(({ message }) => message.includes('trying again')));
  controller.abort();
  expect(await result).toMatchObject({ error: { code: 'CANCELLED' }, attempts: 1 });
});

test.for([
  ['process.exit(1)', 'PROCESS_CRASHED'],
  ['for (;;);', 'TIMEOUT'],
])('calls that shared a process with `%s` run again, with retries off', async ([misdeed, code]) => {
  const source = `let running = 0;
    module.exports = async ({ guilty }) => {
      running++;
      await new Promise((resolve) => setTimeout(resolve, guilty ? 0 : 100));
      if (guilty) { console.log('sharing with ' + (running - 1)); await new Promise((r) => setTimeout(r, 20)); ${misdeed} }
      running--;
      return 'fine';
    };`;
  const manifest = { side_effect: false, timeout_ms: 1500, retry_policy: { max_attempts: 1 } };
  const { yard, logs } = await startYard(skill('shared', source, manifest));
  await yard.call('shared');
  const results = await Promise.all([false, false, true, false].map((guilty) => yard.call('shared', { guilty })));
  expect(logs.map(({ message }) => message)).toContain('sharing with 3');
  expect(results.map((result) => [result.output ?? result.error.code, result.attempts])).toEqual([
    ['fine', 1],
    ['fine', 1],
    [code, 1],
    ['fine', 1],
  ]);
});
