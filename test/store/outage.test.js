import { spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { startLedger } from '../support/ledger.js';
import { makeProject } from '../support/project.js';
import { until } from '../support/until.js';
import { openYard, startYard } from '../support/yard.js';

const outcomes = (results) => results.map(({ error }) => error?.code ?? 'ok');

test('a locked database stops effects, not reads, and loses no record', async () => {
  const ledger = await startLedger();
  const { yard, dir } = await startYard(ledger.skill('pay'), ledger.skill('read', { side_effect: false }));
  const underWay = yard.call('pay', { hold: true }, { idempotencyKey: 'early' });
  await until(() => ledger.entries.length === 1);
  const other = new DatabaseSync(join(dir, '.skillyard/skillyard.db'), { timeout: 5000 });
  other.exec('BEGIN IMMEDIATE');
  ledger.release();

  let answered = false;
  const refused = Promise.all([yard.call('pay'), yard.call('pay', {}, { idempotencyKey: 'late' }), yard.submit('pay')]);
  void refused.then(() => (answered = true));
  const read = await yard.call('read');
  expect([read.ok, answered]).toEqual([true, false]);
  expect(outcomes(await refused)).toEqual(Array(3).fill('STORE_UNAVAILABLE'));
  expect((await refused)[0].error.message).toContain('locked');
  expect((await underWay).output).toEqual({ entry: 1 });
  expect(ledger.entries).toHaveLength(2);

  other.close();
  expect(await yard.call('pay', { hold: true }, { idempotencyKey: 'early' })).toMatchObject({
    ok: true,
    replayed: true,
  });
  expect((await yard.call('pay', {}, { idempotencyKey: 'late' })).output).toEqual({ entry: 3 });
  expect(await yard.calls.get(read.call_id)).toMatchObject({ ok: true });
});

test('a full disk stops effects until there is room again', async ({ skip }) => {
  const ledger = await startLedger();
  const dir = makeProject(ledger.skill('pay', { limits: { max_concurrent: 1 } }));
  const state = join(dir, '.skillyard');
  mkdirSync(state, { recursive: true });
  const mounted = spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=8m,mode=700', 'tmpfs', state]);
  skip(mounted.status !== 0, 'needs the right to mount a small disk');
  onTestFinished(() => void spawnSync('umount', ['--lazy', state]));
  const { yard } = await openYard(dir);
  expect((await yard.call('pay')).ok).toBe(true);

  expect(() => writeFileSync(join(state, 'ballast'), Buffer.alloc(9 << 20))).toThrow('ENOSPC');
  const results = [
    await yard.call('pay'),
    await yard.call('pay', {}, { idempotencyKey: 'k' }),
    await yard.submit('pay'),
  ];
  expect(outcomes(results)).toEqual(Array(3).fill('STORE_UNAVAILABLE'));
  expect(results[0].error.message).toContain('disk space');
  expect(ledger.entries).toHaveLength(1);

  rmSync(join(state, 'ballast'));
  expect((await yard.call('pay', {}, { idempotencyKey: 'k' })).output).toEqual({ entry: 2 });
  expect((await yard.calls.list()).items.filter(({ ok }) => ok)).toHaveLength(2);
});
