import { expect, test } from 'vitest';
import { startLedger } from '../../support/ledger.js';
import { until } from '../../support/until.js';
import { startYard } from '../../support/yard.js';
import { workflow } from './projects.js';

const step = (skill, id, input, more) => ({ id, skill, input: { what: id, ...input }, ...more });

async function start(steps) {
  const ledger = await startLedger(async ({ refuse }) => refuse && { error: { retryable: false } });
  const read = ledger.skill('read', { side_effect: false });
  const { yard } = await startYard(ledger.skill('write'), read, workflow('flow', steps));
  return { ledger, result: yard.call('flow'), asked: () => ledger.entries.map(({ what }) => what) };
}

test('a read waits for the effect before it, and an effect for the reads before it', async () => {
  const { ledger, result, asked } = await start([
    step('read', 'a', { hold: true }),
    step('read', 'b', { hold: true }),
    step('write', 'pay'),
    step('read', 'balance'),
    step('write', 'mail'),
    step('read', 'free', {}, { parallel: true }),
  ]);
  await until(() => ['a', 'b', 'free'].every((what) => asked().includes(what)));
  ledger.release();
  expect(await result).toMatchObject({ ok: true });
  expect(asked().slice(3)).toEqual(['pay', 'balance', 'mail']);
});

test('a check that fails stops the effect written after it', async () => {
  const { result, asked } = await start([step('read', 'check', { refuse: true }), step('write', 'pay')]);
  expect(await result).toMatchObject({ error: { details: { step: 'check' } } });
  expect(asked()).toEqual(['check']);
});
