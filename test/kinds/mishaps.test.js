import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startMock } from '../support/mock-server.js';
import { skill } from '../support/project.js';
import { startProject } from '../support/runtime.js';
import { makeSkill, SCRIPTED, startRunner } from './harness.js';

test('built-ins that JSON would empty are refused, and words alone do not make an out-of-memory', async () => {
  const { run, children } = startRunner();
  const scripted = makeSkill(SCRIPTED);
  for (const value of [
    "new Response('x')",
    "Object.assign(new Error('x'), { code: 1 })",
    'new Headers()',
    'new ArrayBuffer(1)',
    '/x/',
    '[1].values()',
    '(async function* () {})()',
    "new Date('never')",
    "new URLSearchParams('a=1')",
  ]) {
    expect((await run(scripted, { code: `return { a: [${value}] }` })).error?.message, value).toMatch(
      /output.a\[0\] is an? /,
    );
  }
  const kept = "return [new (class {})(), Object.create(null), new URL('http://a/'), new Date(0), null]";
  expect((await run(scripted, { code: kept })).output).toEqual([{}, {}, 'http://a/', '1970-01-01T00:00:00.000Z', null]);
  expect((await run(scripted, { code: "throw new Error('Failed to allocate memory')" })).code).toBe(
    'SKILL_EXECUTION_FAILED',
  );
  expect(children).toHaveLength(1);
});

test('a stall of the host is not taken for silence on a connection', async () => {
  const mock = await startMock((_, response) => {
    // From here, the next thing that the event loop does is to run its timers.
    setImmediate(() => {
      response.end('answered');
      response.socket?.uncork();
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1200);
    });
  });
  const fetching = makeSkill(SCRIPTED, {
    hosts: [mock.host],
    network_policy: { allowed_hosts: [mock.host], timeout_ms: 1000 },
  });
  const code = `return (await fetch('${mock.url}')).text()`;
  expect(await startRunner().run(fetching, { code })).toEqual({ output: 'answered' });
});

test("a deleted snapshot is built again, and a link error names the author's files", async () => {
  const { call, dir } = await startProject(
    skill('once', 'module.exports = ({ exit }) => (exit ? process.exit(1) : 1);'),
    skill('unlinked', "import { absent } from './other.js'; export default () => absent;"),
    { 'skills/unlinked/other.js': 'export const present = 1;' },
  );
  expect((await call('once', { exit: true })).ok).toBe(false);
  for (const name of ['snapshots', 'run']) rmSync(join(dir, '.skillyard', name), { recursive: true });
  expect(await call('once')).toMatchObject({ output: 1 });
  const { message } = (await call('unlinked')).error;
  expect(message).toContain('absent');
  expect(message).not.toContain('.mjs');
});
