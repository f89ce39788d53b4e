import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { operator } from '../../../src/core/caller.js';
import { Cancellation } from '../../../src/core/cancellation.js';
import { startServer } from '../../support/cli.js';
import { startLedger } from '../../support/ledger.js';
import { makeProject, writeFiles } from '../../support/project.js';
import { OPERATOR, openProject, startProject } from '../../support/runtime.js';
import { until } from '../../support/until.js';
import { expireLeases, query, workflow } from './projects.js';

const PERSON = operator('cli');
const REFUSE = { error: { effect: 'none', code: 'INVALID_INPUT' } };
const NEEDS_Z = { type: 'object', required: ['z'], properties: { z: { type: 'string' } } };
const STRICTER = { version: '2.0.0', input_schema: NEEDS_Z, output_schema: NEEDS_Z, output: { z: '${input.z}' } };
/** It dies after a booking, unless that is the second of its kind in a row. */
const SHAKY = `module.exports = async (input, { config }) => {
  const answer = await (await fetch(config.url, { method: 'POST', body: JSON.stringify(input) })).json();
  return answer.repeated ? answer : process.exit(1);
};`;

/** A step that books its id, and whose compensation books "-id". */
function book(id, input = {}, more = {}, undo = {}) {
  const compensate = { skill: 'pay', input: { what: `-${id}`, of: `\${steps.${id}.entry}`, ...undo } };
  return { id, skill: 'pay', input: { what: id, ...input }, compensate, ...more };
}

/** `answer` in an input is the ledger's answer to it, and `gate` holds that back until `open`. */
async function startBooks() {
  const gates = new Map();
  const gate = (name) => {
    if (!gates.has(name)) {
      const made = {};
      made.opened = new Promise((resolve) => (made.open = resolve));
      gates.set(name, made);
    }
    return gates.get(name);
  };
  const ledger = await startLedger(async (entry, number) => {
    if (entry.gate) await gate(entry.gate).opened;
    return entry.answer ?? { entry: number, repeated: ledger.entries[number - 2]?.what === entry.what };
  });
  let read = 0;
  return {
    ...ledger,
    open: (name) => gate(name).open(),
    reached: (what) => until(() => ledger.entries.slice(read).some((entry) => entry.what === what)),
    /** What was asked of the ledger since the last look. */
    news: () => ledger.entries.slice(read, (read = ledger.entries.length)).map(({ what }) => what),
  };
}

test('effects keep their order, and are undone in reverse', async () => {
  const books = await startBooks();
  const refused = book('z', { answer: REFUSE });
  const items = book('n', { what: 'n${item}' }, { for_each: [1, 2] }, { what: '-n${item}' });
  const { call, dir } = await startProject(
    books.skill('pay'),
    workflow('saga', [book('a'), items, book('skipped', {}, { if: false }), refused]),
    workflow('together', [book('a', { gate: 'a' }), book('b', {}, { parallel: true }), book('c')]),
    workflow('stuck', [book('a'), book('b', {}, {}, { answer: REFUSE }), book('c'), refused]),
    workflow('doubt', [book('a', {}, { compensate: undefined }), book('b', { answer: { error: {} } })]),
    workflow('held', [book('a'), book('b', { gate: '${input.gate}' }), book('c')]),
    workflow('hasty', [book('a', { gate: 'time' }), book('b')], { timeout_ms: 1000 }),
    workflow('final', [book('a'), book('b', { gate: 'final' }, { compensate: undefined })]),
  );

  const { error } = await call('saga');
  expect(books.entries.slice(4).map(({ of }) => of)).toEqual([3, 2, 1]);
  expect(books.news()).toEqual(['a', 'n1', 'n2', 'z', '-n2', '-n1', '-a']);
  expect(error.details).toMatchObject({ step: 'z', undone: ['n[1]', 'n[0]', 'a'] });
  expect(error.details.effect).toBeUndefined();

  const together = call('together');
  await Promise.all([books.reached('a'), books.reached('b')]);
  expect(new Set(books.news())).toEqual(new Set(['a', 'b']));
  books.open('a');
  expect([(await together).ok, books.news()]).toEqual([true, ['c']]);

  const stuck = await call('stuck', {}, { idempotencyKey: 'k' });
  expect(stuck.error).toMatchObject({ retryable: false, details: { effect: 'possible', not_undone: ['b', 'a'] } });
  expect(stuck.error.message).toMatch(/Undone: c\. Step "b" could not be undone.*Still in effect: b, a\./);
  expect((await call('stuck', {}, { idempotencyKey: 'k' })).replayed).toBe(true);
  expect(books.news()).toEqual(['a', 'b', 'c', 'z', '-c', '-b']);

  expect((await call('doubt')).error.message).toMatch(/Still in effect: a\. Perhaps in effect: b\./);
  books.news();

  async function haltAtB(id, gate, reason) {
    const cancellation = new Cancellation();
    const running = call(id, { gate }, { cancellation });
    await books.reached('b');
    cancellation.cancel(reason);
    books.open(gate);
    const result = await running;
    return [result.error?.code, ...books.news()];
  }
  expect(await haltAtB('held', 'one', 'cancelled')).toEqual(['CANCELLED', 'a', 'b', '-b', '-a']);
  expect(await haltAtB('held', 'two', 'disconnected')).toEqual([undefined, 'a', 'b', 'c']);
  expect(await haltAtB('final', 'final', 'cancelled')).toEqual([undefined, 'a', 'b']);

  const hasty = call('hasty');
  await until(() => query(dir, "SELECT id FROM workflow_runs WHERE failure LIKE '%TIMEOUT%'").length);
  books.open('time');
  expect([(await hasty).error.code, ...books.news()]).toEqual(['TIMEOUT', 'a', '-a']);
  await until(() => query(dir, 'SELECT id FROM workflow_runs UNION SELECT run_id FROM workflow_steps').length === 0);
});

async function startStopping() {
  const books = await startBooks();
  const asks = (more) => [book('a'), book('b', {}, { skill: 'big-pay', ...more }), book('c')];
  const project = await startProject(
    books.skill('pay', { version: '1.0.0' }),
    books.skill('big-pay', { approval_required: true }),
    books.skill('shaky-pay'),
    { 'skills/shaky-pay/index.js': SHAKY },
    workflow('asks', asks({ optional: true }), { timeout_ms: 2500, version: '1.0.0' }),
    workflow('insists', asks()),
    workflow('outer', [book('x'), { id: 'inner', skill: 'insists' }, book('y')]),
    workflow('lost', [book('a'), book('b', {}, { skill: 'shaky-pay' }), book('c')]),
    workflow('moot', [
      book('b', {}, { skill: 'big-pay' }),
      book('z', { answer: REFUSE, gate: 'z' }, { parallel: true }),
    ]),
  );
  const { runtime } = project;
  const decide = async (verb, { call_id }) => {
    const [pending] = await runtime.approvals.list(PERSON);
    await runtime.approvals[verb](PERSON, pending.call_id);
    return (await runtime.calls.get(OPERATOR, call_id)).result;
  };
  return { ...project, books, decide };
}

test('a run stops for a person, and goes on from there', async () => {
  const { call, runtime, books, decide, dir } = await startStopping();

  const rejected = await call('insists');
  expect(rejected.error).toMatchObject({ code: 'APPROVAL_REQUIRED', details: { waiting: true, step: 'b' } });
  expect(rejected.error.message).not.toMatch(/same call again/);
  expect((await decide('reject', rejected)).error).toMatchObject({ code: 'FORBIDDEN', details: { undone: ['a'] } });
  expect(books.news()).toEqual(['a', '-a']);

  expect((await decide('approve', await call('outer'))).ok).toBe(true);
  expect(books.news()).toEqual(['x', 'a', 'b', 'c', 'y']);

  const unknown = await call('lost');
  expect(unknown.error).toMatchObject({ code: 'OUTCOME_UNKNOWN', details: { waiting: true, step: 'b' } });
  const settled = await runtime.calls.settle(OPERATOR, unknown.call_id, { outcome: 'succeeded', output: { entry: 9 } });
  expect([settled.result.ok, ...books.news()]).toEqual([true, 'a', 'b', 'c']);

  const again = await call('lost');
  const rerun = await runtime.calls.settle(OPERATOR, again.call_id, { outcome: 'failed' });
  expect([rerun.result.ok, ...books.news()]).toEqual([true, 'a', 'b', 'b', 'c']);

  const moot = call('moot');
  await Promise.all([books.reached('z'), until(async () => (await runtime.approvals.list(PERSON)).length)]);
  books.open('z');
  expect([(await moot).error.details.step, ...books.news()]).toEqual(['z', 'z']);
  expect(await runtime.approvals.list(PERSON)).toEqual([]);

  // While it waits, its timeout passes, it is edited, and a new version of a step becomes current.
  const waiting = await call('asks');
  const passed = sleep(2500);
  writeFiles(dir, {
    ...books.skill('pay', { version: '2.0.0' }, 'pay-2'),
    ...workflow('asks', [book('edited')], { ...STRICTER, description: 'Edited.' }),
  });
  await until(
    () =>
      runtime.skills.find(OPERATOR, 'pay@2') &&
      runtime.skills.find(OPERATOR, 'asks')?.manifest.description === 'Edited.',
  );
  await runtime.releases.promote(OPERATOR, 'pay@2.0.0');
  await passed;
  expect(await decide('approve', waiting)).toMatchObject({ ok: true, version: '1.0.0' });
  expect(books.news()).toEqual(['a', 'b', 'c']);
  const [last] = (await runtime.calls.list(OPERATOR, { skill: 'pay' })).items;
  expect([last.version, last.parent_id]).toEqual(['1.0.0', waiting.call_id]);
});

test('cancelling a stopped run withdraws its approval and undoes it, whatever was edited meanwhile', async () => {
  const { call, runtime, books, dir } = await startStopping();
  const { call_id } = await call('insists');
  writeFiles(dir, workflow('insists', [{ id: 'typo', skill: 'pya' }]));
  await until(() => !runtime.skills.find(OPERATOR, 'insists'));
  expect((await runtime.calls.cancel(OPERATOR, call_id)).status).toBe('queued');
  writeFiles(dir, workflow('insists', [book('edited')], STRICTER));
  await until(() => runtime.skills.find(OPERATOR, 'insists'));
  const { result } = await runtime.calls.cancel(OPERATOR, call_id);
  expect([result.error.code, ...books.news()]).toEqual(['CANCELLED', 'a', '-a']);
  expect(await runtime.approvals.list(PERSON)).toEqual([]);
});

test('a shutdown undoes nothing, and the next server finishes the run', async () => {
  const books = await startBooks();
  const dir = makeProject(
    { 'skillyard.yaml': 'limits: { drain_ms: 1 }' },
    books.skill('pay'),
    books.skill('read', { side_effect: false }),
    workflow('long', [
      book('a'),
      { id: 'r', skill: 'read', after: ['a'], input: { what: 'r', gate: 'r' } },
      book('b', {}, { after: ['r'] }),
    ]),
  );
  const first = await openProject(dir);
  const running = first.call('long');
  await books.reached('r');
  await first.runtime.close();
  const { error, call_id } = await running;
  expect(error).toMatchObject({ code: 'CANCELLED', retryable: false, details: { resumes: true } });
  books.open('r');
  const { runtime } = await openProject(dir, { recovers: true });
  const result = await until(async () => (await runtime.calls.get(OPERATOR, call_id)).result);
  expect([result.ok, ...books.news()]).toEqual([true, 'a', 'r', 'r', 'b']);
});

test('a run killed while it is undone goes on undoing, though its failed step would now succeed', async () => {
  let refusing = true;
  const ledger = await startLedger(({ what }) => (what === 'c' && refusing ? REFUSE : undefined));
  const dir = makeProject(
    ledger.skill('pay'),
    workflow('saga', [book('a'), book('b', {}, {}, { hold: true }), book('c')]),
  );
  const server = await startServer(dir);
  const { call_id } = (await server.request('POST', '/v1/skills/saga/call', { input: {}, async: true })).body;
  await until(() => ledger.entries.length === 4);
  server.child.kill('SIGKILL');
  await server.exited;
  refusing = false;
  expireLeases(dir);

  const { runtime } = await openProject(dir, { recovers: true });
  await until(async () => (await runtime.calls.get(OPERATOR, call_id)).status === 'waiting');
  await runtime.calls.settle(OPERATOR, call_id, { outcome: 'succeeded' });
  const { result } = await until(() =>
    runtime.calls.get(OPERATOR, call_id).then((run) => run.status === 'done' && run),
  );
  expect(result.error.details).toMatchObject({ step: 'c', undone: ['b', 'a'] });
  expect(ledger.entries.map(({ what }) => what)).toEqual(['a', 'b', 'c', '-b', '-a']);
});
