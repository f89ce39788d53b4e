import { expect, test } from 'vitest';
import { startLedger } from '../support/ledger.js';
import { ECHO, skill } from '../support/project.js';
import { startYard } from '../support/yard.js';

const THROWS = 'module.exports = ({ error }) => { throw Object.assign(new Error("down"), error); };';
const FIRST = { side_effect: false, retry_policy: { max_attempts: 1 }, fallback_skill_id: 'backup' };

test('the fallback answers with the same input and caller, marked degraded', async () => {
  const backup = skill('backup', 'module.exports = (input, { userId }) => ({ ...input, userId });');
  const { yard } = await startYard(skill('first', THROWS, FIRST), backup);
  expect(await yard.call('first', { q: 1 }, { as: 'user-1' })).toMatchObject({
    ok: true,
    skill: 'first',
    output: { q: 1, userId: 'user-1' },
    degraded: { reason: 'fallback', skill: 'backup', cause: 'SKILL_EXECUTION_FAILED' },
    attempts: 2,
  });
  expect((await yard.call('first', { error: { code: 'INVALID_INPUT' } })).error.code).toBe('INVALID_INPUT');
});

test('it answers while the circuit is open', async () => {
  const { yard } = await startYard(
    skill('first', THROWS, { ...FIRST, circuit_breaker: { min_calls: 1 } }),
    skill('backup', ECHO),
  );
  await yard.call('first');
  expect((await yard.call('first')).degraded.cause).toBe('CIRCUIT_OPEN');
});

test("its output must fit the first skill's schema", async () => {
  const output_schema = { type: 'object', required: ['rate'] };
  const { yard } = await startYard(
    skill('first', THROWS, { ...FIRST, output_schema }),
    skill('backup', ECHO, { side_effect: false }),
  );
  expect((await yard.call('first', { rate: 7 })).output).toEqual({ rate: 7 });
  expect((await yard.call('first')).error).toMatchObject({
    code: 'SKILL_EXECUTION_FAILED',
    details: { fallback: { skill: 'backup', code: 'INVALID_OUTPUT' } },
  });
});

test('it is one hop', async () => {
  const { yard } = await startYard(
    skill('first', THROWS, FIRST),
    skill('backup', THROWS, { ...FIRST, fallback_skill_id: 'third' }),
    skill('third', ECHO),
  );
  expect((await yard.call('first')).error.details.fallback).toEqual({
    skill: 'backup',
    code: 'SKILL_EXECUTION_FAILED',
  });
});

test('it never follows a possible effect', async () => {
  const ledger = await startLedger();
  const { yard } = await startYard(skill('first', THROWS, { ...FIRST, side_effect: true }), ledger.skill('backup'));
  expect((await yard.call('first')).error.details.effect).toBe('possible');
  expect(ledger.entries).toHaveLength(0);
  expect((await yard.call('first', { error: { effect: 'none' } })).degraded.reason).toBe('fallback');
});

test("a fallback's own possible effect keeps the key", async () => {
  const ledger = await startLedger(() => ({ error: {} }));
  const { yard } = await startYard(skill('first', THROWS, FIRST), ledger.skill('backup'));
  const first = await yard.call('first', {}, { idempotencyKey: 'k' });
  expect(first.error).toMatchObject({ retryable: false, details: { effect: 'possible' } });
  expect(await yard.call('first', {}, { idempotencyKey: 'k' })).toEqual({ ...first, replayed: true });
  expect(ledger.entries).toHaveLength(1);
});
