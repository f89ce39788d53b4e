import { renameSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { ECHO, skill } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const ADVICE = /restore \.skillyard\/ from a backup\. To start afresh/;

async function usedProject() {
  const project = await startProject(skill('pay', ECHO));
  expect(await project.call('pay', {}, { idempotencyKey: 'used' })).toMatchObject({ ok: true });
  const state = join(project.dir, '.skillyard');
  return { ...project, state, file: join(state, 'skillyard.db') };
}

test.each([
  ['its folder is removed', ({ state }) => rmSync(state, { recursive: true })],
  ['its write-ahead log is removed', ({ file }) => rmSync(`${file}-wal`)],
  ['it is emptied', ({ file }) => truncateSync(file)],
  ['it is replaced', ({ file }) => (writeFileSync(`${file}.new`, 'x'.repeat(8192)), renameSync(`${file}.new`, file))],
])('a running process takes no work that needs the database once %s', async (_, damage) => {
  const project = await usedProject();
  const { call, runtime } = project;
  damage(project);
  const refusal = { ok: false, error: { code: 'STORE_UNAVAILABLE', message: expect.stringMatching(ADVICE) } };
  expect(await call('pay', {}, { idempotencyKey: 'new' })).toMatchObject({ ...refusal, attempts: 0 });
  expect(await runtime.submit({ skill: 'pay', input: {}, caller: OPERATOR })).toMatchObject(refusal);
  expect(await runtime.obstacles()).toEqual([expect.stringMatching(ADVICE)]);
});

test('a start refuses a database that is cut short or missing, until the state is moved away', async () => {
  const { dir, runtime, state, file } = await usedProject();
  runtime.deriveKey('anything');
  await runtime.close();
  for (const size of [8192, 1, 0]) {
    truncateSync(file, size);
    await expect(openProject(dir)).rejects.toThrow(ADVICE);
  }
  for (const name of ['skillyard.db', 'database-made']) {
    rmSync(join(state, name));
    await expect(openProject(dir)).rejects.toThrow(/it is missing/);
  }
  renameSync(state, `${state}.old`);
  const { call } = await openProject(dir);
  expect(await call('pay', {}, { idempotencyKey: 'used' })).not.toHaveProperty('replayed');
});

test('no command starts afresh beside a process whose state was removed, and that process takes no token', async () => {
  const { dir, runtime, state } = await usedProject();
  const { token } = await runtime.access.tokens.create(OPERATOR, { user: 'someone', roles: ['admin'] });
  const authenticate = async () => runtime.access.authenticate(token, 'http');
  expect(await authenticate()).toMatchObject({ id: 'someone' });
  rmSync(state, { recursive: true });

  const repeat = () => runCli(dir, ['run', 'pay', '--idempotency-key', 'used']);
  for (const { status, stdout, stderr } of [await repeat(), await runCli(dir, ['token', 'revoke', token])]) {
    expect(status).not.toBe(0);
    expect(stdout + stderr).toContain('deleted under a process that still runs');
  }
  await until(() =>
    authenticate().then(
      () => false,
      ({ code }) => code === 'STORE_UNAVAILABLE',
    ),
  );
  await runtime.close();
  expect((await repeat()).status).toBe(0);
});
