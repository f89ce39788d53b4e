import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { beforeAll, beforeEach, expect, test } from 'vitest';
import { createYard } from '../../../dist/index.js';
import { ECHO, lendProof, skill, writeFiles } from '../../support/project.js';
import { until } from '../../support/until.js';
import { ECHO_SKILL, SLOW_SKILL, scriptSkill } from './project.js';

const AGENT = { id: 'agent', roles: ['agent'] };

let yard;
const ledger = { entries: [] };
const run = (code, id = 'run', options) => yard.call(id, { code }, options);
const outcomes = (calls) => calls.map(({ skill, outcome }) => `${skill} ${outcome}`);
const rows = () => ledger.entries.map(({ row }) => row);

beforeAll(async () => {
  const server = createServer(async (request, response) => {
    ledger.entries.push(await json(request));
    response.end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  const post = `module.exports = async (input) => {
    await fetch('http://${host}', { method: 'POST', body: JSON.stringify(input) });
    if (input.row === 'bad') throw Object.assign(new Error('No such row.'), { code: 'INVALID_INPUT' });
  };`;
  const writes = { side_effect: true, network_policy: { allowed_hosts: [host] }, limits: { calls_per_process: 32 } };
  const files = Object.assign(
    {},
    ECHO_SKILL,
    SLOW_SKILL,
    skill('save', post, writes),
    skill('pay', post, { ...writes, approval_required: true }),
    skill('salaries', ECHO, { side_effect: false, approval_required: true }),
    skill('announce', ECHO, { side_effect: false, emits: ['news'] }),
    scriptSkill('run'),
    scriptSkill('checked', { approval_required: true }),
    scriptSkill('read', { side_effect: false }),
    scriptSkill('narrow', { script: { skills: ['echo-*'], max_calls: 3 }, timeout_ms: 1500 }),
    {
      'skillyard.yaml': JSON.stringify({ roles: { agent: { allow: ['*'] }, clerk: { allow: ['run', 'echo-back'] } } }),
    },
  );
  const dir = mkdtempSync(join(tmpdir(), 'skillyard-test-'));
  writeFiles(dir, files);
  lendProof(dir);
  yard = await createYard({ dir, log: () => {} });
  return async () => {
    await yard.close();
    server.close();
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  };
});
beforeEach(() => void ledger.entries.splice(0));

test('runs TypeScript that calls skills, and lists the calls under its own', async () => {
  const result = await run(`const seen = new Set<number>([1]);
    const [a, b] = await Promise.all([skills['echo-back']({ n: 1 }), skills.echoBack({ n: 2 })]);
    console.log('sum', a.n + b.n);
    return { sum: a.n + b.n, size: seen.size };`);
  expect(result.output).toMatchObject({ result: { sum: 3, size: 1 }, logs: ['sum 3'] });
  expect(outcomes(result.output.calls)).toEqual(['echo-back ok', 'echo-back ok']);
  expect(await yard.calls.get(result.output.calls[0].call_id)).toMatchObject({ parent_id: result.call_id });
});

test.each([
  ['const a = 1;\nconst b = ;', 'INVALID_INPUT', 2, 'does not parse'],
  ["import fs from 'fs';", 'INVALID_INPUT', 1, 'remove import'],
  ['```ts\ntype T = {\n  a: 1 };\nconst x = {};\nx.y.z;\n```', 'SKILL_EXECUTION_FAILED', 5, '`x.y.z;`'],
  ["\nawait fetch('http://example.test');", 'SKILL_EXECUTION_FAILED', 2, 'no network'],
  ["require('fs');", 'SKILL_EXECUTION_FAILED', 1, 'no modules'],
  ['\n\nawait Promise.all([1].map(() =>\n skills.echoBak()));', 'SKILL_EXECUTION_FAILED', 4, 'Did you mean echo-back'],
])('names the line of the fault in %j', async (code, errorCode, line, words) => {
  const { error } = await run(code, 'read');
  expect(error).toMatchObject({ code: errorCode, details: { line }, message: expect.stringContaining(words) });
});

test('a failed script lists what it did, and its repeat does none of it again', async () => {
  const code = "for (const row of [1, 2, 'bad', 3]) await skills.save({ row });";
  const { error } = await run(code, 'run', { idempotencyKey: 'failing' });
  expect(outcomes(error.details.calls)).toEqual(['save ok', 'save ok', 'save INVALID_INPUT']);
  expect(error).toMatchObject({ retryable: false, message: expect.stringContaining('1-2 save ok, 3 save INVALID') });
  expect(await run(code, 'run', { idempotencyKey: 'failing' })).toMatchObject({ replayed: true, error });
  expect(rows()).toEqual([1, 2, 'bad']);
});

test('finishes the writes that were not awaited, and cancels the reads', async () => {
  const { output } = await run('skills.slow({ ms: 60000 }); for (let row = 0; row < 23; row++) skills.save({ row });');
  expect(outcomes(output.calls)).toEqual(['slow CANCELLED', ...Array(23).fill('save ok')]);
  expect(new Set(rows()).size).toBe(23);
});

test("reaches only what both its manifest and its caller's roles allow", async () => {
  const codes = (...ids) =>
    `return Promise.all(${JSON.stringify(ids)}.map((id) => skills[id]().then(() => 'ok', (e) => e.code)))`;
  const forbidden = ['ok', 'FORBIDDEN', 'FORBIDDEN'];
  expect((await run(codes('echo-back', 'save', 'announce'), 'read')).output.result).toEqual(forbidden);
  expect((await run(codes('echo-back', 'save', 'run'), 'narrow')).output.result).toEqual(forbidden);
  const asClerk = await run(codes('echo-back', 'save'), 'run', { as: { id: 'clerk', roles: ['clerk'] } });
  expect(asClerk.output.result).toEqual(['ok', 'SKILL_NOT_FOUND']);
  expect(rows()).toEqual([]);
});

test('keeps nothing from one run to the next', async () => {
  const code =
    'const kept = [globalThis.kept, [].kept]; globalThis.kept = Array.prototype.kept = 1; return { kept, pid: process.pid }';
  const [first, second] = [(await run(code)).output.result, (await run(code)).output.result];
  expect(second.kept).toEqual([null, null]);
  expect(second.pid).not.toBe(first.pid);
});

test.each([
  ['for (;;);', 'narrow', 'TIMEOUT'],
  ['for (;;) await skills.echoBack();', 'narrow', 'TOO_LARGE'],
  ["return 'x'.repeat(17 * 2 ** 20);", 'read', 'TOO_LARGE'],
  ['const all = []; for (;;) all.push(Array(1e6).fill(1));', 'read', 'PROCESS_OOM'],
  ['return { rows: skills.echoBack() };', 'read', 'INVALID_OUTPUT'],
])('stops %j', async (code, id, expected) => {
  expect((await run(code, id)).error).toMatchObject({ code: expected, details: { fault: 'caller' } });
});

const finalResult = (code, id, options) =>
  until(async () => {
    const result = await run(code, id, options);
    return !result.error?.details.waiting && result;
  });

test('pauses for parallel approvals, and goes on with the same order, clock and chance', async () => {
  const code = `const order = [];
    await Promise.all([150, 1, 60].map(async (ms) => {
      await skills.slow({ ms });
      await new Promise((wake) => setTimeout(wake, 2));
      order.push([ms, Math.random(), Date.now(), new Date(), crypto.randomUUID()]);
    }));
    await skills.save({ row: 'first', order });
    const paid = await Promise.allSettled([1, 2, 3].map((row) => skills.pay({ row, order })));
    return { order, paid: paid.map((each) => each.reason?.code ?? 'ok') };`;
  const options = { idempotencyKey: 'approved', as: AGENT };
  const { error } = await run(code, 'run', options);
  expect(error).toMatchObject({ code: 'APPROVAL_REQUIRED', details: { waiting: true } });
  const [first, second, third] = error.details.approvals;
  await yard.approvals.approve(third);
  await yard.approvals.reject(second);
  await yard.approvals.approve(first);
  const { output } = await finalResult(code, 'run', options);
  expect(output.result).toEqual({ order: ledger.entries[0].order, paid: ['ok', 'FORBIDDEN', 'ok'] });
  expect(rows().map(String).sort()).toEqual(['1', '3', 'first']);
});

test('a script that was itself approved can call skills', async () => {
  const code = "await skills.save({ row: 'approved' })";
  const options = { idempotencyKey: 'checked', as: AGENT };
  const { error } = await run(code, 'checked', options);
  expect(rows()).toEqual([]);
  await yard.approvals.approve(error.details.call_id);
  expect(outcomes((await finalResult(code, 'checked', options)).output.calls)).toEqual(['save ok']);
});

test('a script that only reads pauses too', async () => {
  const code = 'return skills.salaries({ n: Math.random() < 2 })';
  const options = { idempotencyKey: 'reading', as: AGENT };
  await yard.approvals.approve((await run(code, 'read', options)).error.details.call_id);
  expect((await finalResult(code, 'read', options)).output.result).toEqual({ n: true });
});

test('stops a resumed script that asks for something else, before it runs that', async () => {
  const code = 'await skills.save({ row: process.pid }); await skills.salaries();';
  const options = { idempotencyKey: 'diverging', as: AGENT };
  await yard.approvals.approve((await run(code, 'run', options)).error.details.call_id);
  expect((await finalResult(code, 'run', options)).error.details).toMatchObject({ cause: 'diverged' });
  expect(rows()).toHaveLength(1);
});

test('withdraws the approvals of a script that fails', async () => {
  const { error } = await run("skills.pay({ row: 1 }); await skills.slow({ ms: 200 }); throw new Error('No.');");
  expect(outcomes(error.details.calls)).toEqual(['pay CANCELLED', 'slow ok']);
  expect(await yard.approvals.list()).toEqual([]);
});

test('starts a script again when its process is killed, and repeats no write', async () => {
  const code = "await skills.save({ row: Math.random() }); process.kill(process.pid, 'SIGKILL'); for (;;);";
  const { error } = await run(code);
  expect(error).toMatchObject({ code: 'PROCESS_CRASHED', details: { effect: 'possible' } });
  expect(rows()).toHaveLength(1);
});
