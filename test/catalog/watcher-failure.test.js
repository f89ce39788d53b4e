import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { expect, test, vi } from 'vitest';
import { ECHO, skill, writeFiles } from '../support/project.js';
import { until, watching } from './open.js';

// Really using up the system's watches would break every other program on the machine.
vi.spyOn(fs, 'watch').mockImplementation(() => {
  throw Object.assign(new Error('System limit for number of file watchers reached'), { code: 'ENOSPC' });
});
syncBuiltinESMExports();

test('with no watches left, it warns once and still follows skills and settings', async () => {
  const { dir, ids, logs, settings } = await watching(skill('a', ECHO));
  expect(ids()).toEqual(['a']);
  writeFiles(dir, { ...skill('b', ECHO), 'skillyard.yaml': 'limits: { queue: 7 }' });
  await until(() => expect([ids(), settings.current.limits.queue]).toEqual([['a', 'b'], 7]));
  writeFiles(dir, skill('c', ECHO));
  await until(() => expect(ids()).toContain('c'));
  expect(logs.filter(({ level }) => level === 'warn')).toHaveLength(1);
});
