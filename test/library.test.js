import { text as readText } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import * as library from '../dist/index.js';
import { ECHO, skill } from './support/project.js';
import { startYard } from './support/yard.js';

test('the exports and the methods of a yard change only by decision', async () => {
  expect(Object.keys(library).sort()).toEqual(['ERROR_CODES', 'SkillError', 'createYard']);
  const { yard } = await startYard(skill('echo', ECHO, { description: 'Repeats its input.' }));
  const names = (object) => Object.keys(object).sort().join(' ');
  expect(names(yard)).toBe(
    'aiSdkTools approvals ask call calls check close data files health langChainTools list off on ownSecrets releases runTools search secrets servers show submit tools',
  );
  expect(names(yard.calls)).toBe('cancel get list settle');
  expect(names(yard.files)).toBe('describe read store');

  expect(await yard.search('repeat this', { limit: 1 })).toMatchObject([{ id: 'echo', score: expect.any(Number) }]);
  const { ref } = await yard.files.store('héllo', { name: 'a.txt', as: 'u1' });
  expect(await yard.files.describe(ref, { as: 'u1' })).toMatchObject({ name: 'a.txt', size: 6 });
  expect(await readText(await yard.files.read(ref, { as: 'u1' }))).toBe('héllo');
  await expect(yard.files.read(ref, { as: 'u2' })).rejects.toThrow(library.SkillError);
});

test('wrong options are refused before anything runs', async () => {
  const { yard, dir } = await startYard(skill('echo', ECHO));
  for (const [options, message] of [
    [{ idempotency_key: 'k' }, 'Did you mean "idempotencyKey"?'],
    ['key', 'in an object'],
    [{ signal: {} }, 'must be an AbortSignal'],
    [{ as: { id: 'u', role: ['reader'] } }, 'Did you mean "roles"?'],
    [{ as: null }, "a user's id"],
  ]) {
    expect(await yard.call('echo', {}, options)).toMatchObject({
      ok: false,
      skill: 'echo',
      attempts: 0,
      error: { code: 'INVALID_INPUT', message: expect.stringContaining(message) },
    });
  }
  expect(await yard.submit('echo', {}, { idempotency_key: 'k' })).toMatchObject({ ok: false });
  expect((await yard.calls.list()).items).toEqual([]);
  expect(await yard.call('echo', {}, null)).toMatchObject({ ok: true });
  await expect(yard.tools({ format: 'openai', tag: ['a'] })).rejects.toThrow('Did you mean "tags"?');
  await expect(yard.list({ tags: 'a' })).rejects.toThrow('a list of names');
  await expect(yard.ask('hi', { dry_run: true })).rejects.toThrow('Did you mean "dryRun"?');
  await expect(library.createYard(dir)).rejects.toThrow('in an object: { dir, log }');
  await expect(library.createYard({ directory: dir })).rejects.toThrow('no option "directory"');
});
