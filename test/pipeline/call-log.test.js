import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ECHO, skill } from '../support/project.js';
import { startProject } from '../support/runtime.js';
import { openYard, startYard } from '../support/yard.js';

const input_schema = { type: 'object', properties: { text: { type: 'string' }, n: { type: 'integer' } } };
const SKILLS = { ...skill('read', ECHO, { side_effect: false, input_schema }), ...skill('write', ECHO) };

test('every call is listed, newest first, in pages and by filter', async () => {
  const { yard } = await startYard(SKILLS);
  const ids = [];
  for (const id of ['read', 'write', 'nothing', 'read']) ids.unshift((await yard.call(id)).call_id);
  const first = await yard.calls.list({ limit: 3 });
  const second = await yard.calls.list({ limit: 3, cursor: first.next_cursor });
  expect([...first.items, ...second.items].map(({ call_id }) => call_id)).toEqual(ids);
  expect(second.next_cursor).toBeUndefined();
  expect((await yard.calls.list({ code: 'skill_not_found' })).items).toMatchObject([{ skill: 'nothing', ok: false }]);
  expect((await yard.calls.list({ skill: 'write' })).items).toMatchObject([
    { status: 'done', ok: true, caller: 'operator', door: 'library', attempts: 1 },
  ]);
  await expect(yard.calls.list({ status: 'over' })).rejects.toThrow('queued, waiting, running, done');
});

test('a caller sees only its own calls', async () => {
  const { call, runtime } = await startProject(SKILLS);
  const [one, two] = ['one', 'two'].map((id) => ({ id, roles: [], door: 'http' }));
  const { call_id } = await call('read', {}, { caller: one });
  expect((await runtime.calls.list(one, {})).items).toHaveLength(1);
  expect((await runtime.calls.list(two, { caller: 'one' })).items).toEqual([]);
  await expect(runtime.calls.get(two, call_id)).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test('no input or output reaches the disk unless the operator asks', async () => {
  const { yard, dir } = await startYard(SKILLS);
  await yard.call('read', { text: 'private-words' });
  await yard.call('write', { text: 'private-words' });
  expect((await yard.call('read', { n: 'private-words' })).error.message).toContain('private-words');
  await yard.close();
  const files = readdirSync(join(dir, '.skillyard')).filter((name) => name.startsWith('skillyard.db'));
  const stored = files.map((name) => readFileSync(join(dir, '.skillyard', name), 'latin1')).join('');
  expect(stored).toContain('INVALID_INPUT');
  expect(stored).not.toContain('private-words');

  const asked = await startYard(SKILLS, { 'skillyard.yaml': 'call_log: { payloads: true }' });
  for (const id of ['read', 'write']) {
    const result = await asked.yard.call(id, { text: 'kept' });
    expect(await asked.yard.calls.get(result.call_id)).toMatchObject({ input: { text: 'kept' }, result });
  }
});

test('old and excess calls leave the log, but for live keys and unknown outcomes', async () => {
  const { yard, dir } = await startYard(SKILLS, skill('quit', 'module.exports = () => process.exit(1);'), {
    'skillyard.yaml': 'call_log: { max_calls: 1 }',
  });
  const keyed = await yard.call('write', {}, { idempotencyKey: 'k' });
  const unknown = await yard.call('quit');
  await yard.call('read');
  const newest = await yard.call('read');
  await yard.close();
  const kept = async () => {
    const reopened = await openYard(dir);
    const { items } = await reopened.yard.calls.list();
    await reopened.yard.close();
    return items.map(({ call_id }) => call_id);
  };
  expect(await kept()).toEqual([newest, unknown, keyed].map(({ call_id }) => call_id));
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 15 * 24 * 3_600_000, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  await kept();
  expect(await kept()).toEqual([unknown.call_id]);
});
