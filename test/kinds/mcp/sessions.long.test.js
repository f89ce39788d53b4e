import { expect, test, vi } from 'vitest';
import { Cancellation } from '../../../src/core/cancellation.js';
import { startMock } from '../../support/mock-server.js';
import { makeProject, writeFiles } from '../../support/project.js';
import { OPERATOR, openProject } from '../../support/runtime.js';
import { NOTEBOOK, notebook, notebookFiles } from './notebook.js';

const RESTARTED = { reason: 'server_restarted' };
const SLOW = { timeout: 20_000 };
const as = (id, tenant) => ({ caller: { ...OPERATOR, id, tenant } });
const textsOf = (results) => results.map(({ output }) => output.text).sort();

test('each caller has one process for all tools, and is told when it was lost', async () => {
  const keysOf = (tool) => ({ hang: { timeout_ms: 300 }, peek: { side_effect: false } })[tool];
  const dir = makeProject(notebook({}, keysOf));
  const { call, runtime } = await openProject(dir);
  const first = await Promise.all([1, 2, 3].map(() => call('notes-add')));
  expect(textsOf(first)).toEqual(['1', '2', '3']);
  expect(first.map(({ degraded }) => degraded)).toEqual([undefined, undefined, undefined]);
  expect((await call('notes-peek')).output.data.count).toBe(3);
  expect((await call('notes-add', {}, as('operator', 'acme'))).output.text).toBe('1');
  expect(await runtime.servers.states(OPERATOR)).toMatchObject([
    { prefix: 'notes', tools: 9, state: 'running', sessions: [{ user: 'operator' }, { tenant: 'acme' }] },
  ]);

  const expectRestart = async (again = call) => {
    expect(await again('notes-add')).toMatchObject({ output: { text: '1' }, degraded: RESTARTED });
    const next = await again('notes-add');
    expect([next.output.text, next.degraded]).toEqual(['2', undefined]);
  };
  expect((await call('notes-crash')).error.message).toMatch(/exited with status 3.*out of ink/s);
  await expectRestart();
  expect((await call('notes-hang')).error.details.cause).toBe('TIMEOUT');
  await expectRestart();

  writeFiles(
    dir,
    notebookFiles(() => ({ limits: { memory_mb: 256 } })),
  );
  await vi.waitFor(async () => expect((await runtime.servers.states(OPERATOR))[0].state).toBe('stopped'), SLOW);
  await vi.waitFor(() => expect(runtime.skills.find(OPERATOR, 'notes-add').manifest.limits.memory_mb).toBe(256), SLOW);
  await expectRestart();
  await runtime.close();
  await expectRestart((await openProject(dir, { longLived: false })).call);
});

test('a server lasts for 30 idle minutes, and the idlest gives way at the limit', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  const { call, runtime } = await openProject(makeProject(notebook({ limits: { processes: 2 } })), {
    longLived: false,
  });
  const usersOf = async () => (await runtime.servers.states(OPERATOR))[0].sessions.map(({ user }) => user);
  for (const user of ['ann', 'bob', 'ann', 'cy']) await call('notes-add', {}, as(user));
  expect(await usersOf()).toEqual(['ann', 'cy']);

  const now = performance.now.bind(performance);
  const idleFor = (minutes) => {
    const later = vi.spyOn(performance, 'now').mockImplementation(() => now() + minutes * 60_000);
    vi.advanceTimersByTime(10_000);
    later.mockRestore();
  };
  idleFor(29);
  expect((await call('notes-add', {}, as('ann'))).output.text).toBe('3');
  idleFor(31);
  expect(await usersOf()).toEqual([]);
  expect((await call('notes-add', {}, as('bob'))).degraded).toEqual(RESTARTED);
  vi.useRealTimers();
});

test('results arrive whole, and refusals name their option', async () => {
  const data = { type: 'object', properties: { id: { type: 'integer' }, at: { type: 'string', format: 'date-time' } } };
  const keysOf = (tool) => tool === 'exact' && { output_schema: { type: 'object', properties: { data } } };
  const dir = makeProject(notebook({ limits: { output_bytes: 100_000 } }, keysOf));
  const { call, logs } = await openProject(dir, { longLived: false });
  expect((await call('notes-exact')).output).toEqual({
    text: '{"id":9007199254740993,"at":"2026-01-02T03:04:05","size":"big"}',
    data: { id: '9007199254740993', at: '2026-01-02T03:04:05', size: 'big' },
  });
  expect(logs.map(({ message }) => message)).toContain('Notebook {"ready"} > ');
  expect((await call('notes-large')).error.code).toBe('TOO_LARGE');

  const other = makeProject();
  expect((await call('notes-write', { path: `${other}/a` })).error.message).toContain(`--folder ${other}:write`);
  expect((await call('notes-write', { path: `${NOTEBOOK}/a` })).error.message).toMatch(
    /only read there.*notebook:write/,
  );
  const { url, host } = await startMock((_, response) => response.end());
  expect((await call('notes-get', { url })).error.message).toContain(`--host ${host}`);

  const [cancellation, reports] = [new Cancellation(), []];
  const onProgress = (report) => (reports.push(report), cancellation.cancel('cancelled'));
  expect((await call('notes-hang', {}, { cancellation, onProgress })).error.details.cause).toBe('CANCELLED');
  expect(reports).toEqual([{ done: 1, total: 2, message: 'half' }]);
  const after = await call('notes-peek');
  expect([after.output.data.cancelled, after.degraded]).toEqual([1, undefined]);
});

test('a process that callers share puts its questions to none of them', async () => {
  const { call } = await openProject(makeProject(notebook({}, () => ({ isolation: 'shared' }))), { longLived: false });
  const onElicit = vi.fn(async () => ({ action: 'accept', content: { name: 'Ann' } }));
  expect((await call('notes-greet', {}, { ...as('ann'), onElicit })).output.text).toBe('Ann Ann');
  await call('notes-add', {}, as('ann'));
  expect((await call('notes-add', {}, as('bob'))).output.text).toBe('2');
  expect((await call('notes-greet', {}, { ...as('ann'), onElicit })).output.text).toBe('cancel cancel');
  expect(onElicit).toHaveBeenCalledTimes(2);
});

test('a server that does not start says why, and a listing never speaks of an unknown outcome', async () => {
  const manifest = (id, code, tool) => ({
    [`skills/${id}/skill.yaml`]: JSON.stringify({
      id,
      description: 'A server.',
      timeout_ms: 300,
      retry_policy: { max_attempts: 1 },
      mcp: { exec: 'bash', args: ['-c', code], tool },
    }),
  });
  const greets = `read; echo '{"jsonrpc":"2.0","id":1,"result":{}}'; sleep 60`;
  const dir = makeProject(manifest('broken', 'echo no licence >&2; exit 2', 't'), manifest('silent', greets));
  const { call, runtime } = await openProject(dir, { longLived: false });
  expect((await call('broken')).error).toMatchObject({
    code: 'SKILL_UNAVAILABLE',
    message: expect.stringMatching(/status 2.*no licence/),
  });
  expect(await runtime.servers.states(OPERATOR)).toMatchObject([
    { state: 'failed', error: expect.stringContaining('no licence') },
  ]);
  const { error } = await call('silent');
  expect([error.code, error.message.includes('settle')]).toEqual(['TIMEOUT', false]);
});
