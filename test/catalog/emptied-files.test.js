import { rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { DEFAULT_SETTINGS } from '../../src/config/settings.js';
import { openSettings } from '../../src/config/settings-file.js';
import { makeProject } from '../support/project.js';
import { until } from '../support/until.js';

const HEAD = 'call_log:\n  retention_days: 3\n';
const WHOLE = `${HEAD}limits:\n  nesting: 12\n`;

async function follow() {
  const dir = makeProject({ 'skillyard.yaml': WHOLE });
  const settings = await openSettings({ dir, log() {}, watch: true });
  onTestFinished(() => settings.close());
  return { settings, file: join(dir, 'skillyard.yaml') };
}

test.each([
  ['emptied', (file) => writeFileSync(file, ''), /is empty.*write \{\}/],
  ['left with comments', (file) => writeFileSync(file, '\uFEFF# made by render\r\n---\r\n \t\n'), /is empty/],
  ['removed', (file) => rmSync(file), /is gone.*write \{\}/],
  ['cut within a line', (file) => writeFileSync(file, WHOLE.slice(0, -2)), /breaks off/],
  ['a link to nothing', (file) => (rmSync(file), symlinkSync('nowhere', file)), /cannot be read/],
])('settings stay while their file is %s, and {} gives the defaults', async (_, damage, said) => {
  const { settings, file } = await follow();
  damage(file);
  const { message, fix } = await until(() => settings.problems[0]);
  expect(`${message} ${fix}`).toMatch(said);
  expect(settings.current.limits.nesting).toBe(12);

  rmSync(file, { force: true });
  writeFileSync(file, '{}\n');
  await until(() => settings.current.limits.nesting === DEFAULT_SETTINGS.limits.nesting);
  expect(settings.problems).toEqual([]);
});

test('a file that has lost its last lines counts only once its writer has had time', async () => {
  const { settings, file } = await follow();
  const writtenAt = performance.now();
  writeFileSync(file, HEAD);
  await until(() => settings.current.limits.nesting === DEFAULT_SETTINGS.limits.nesting);
  expect(performance.now() - writtenAt).toBeGreaterThan(2500);
});
