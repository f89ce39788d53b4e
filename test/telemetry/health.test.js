import { expect, test } from 'vitest';
import { foldMessage } from '../../src/telemetry/rollups/cause.js';
import { runCli } from '../support/cli.js';
import { ECHO, makeProject, skill } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { DAY, HOUR, logHistory } from './insight-history.js';

const FAILED = 'SKILL_EXECUTION_FAILED';
const DOCUMENTED = { examples: [{ input: {} }], output_schema: { type: 'object' }, latency_goal_ms: 100 };

test('scores follow success, then latency, then documentation', async () => {
  const documented = ['perfect', 'fifth', 'slow', 'cold', 'once', 'misused', 'idle', 'mended', 'blip', 'covered'];
  const dir = makeProject(...documented.map((id) => skill(id, ECHO, DOCUMENTED)), {
    ...skill('bare', ECHO, { description: 'Bare.', input_schema: { type: 'object', properties: { a: {} } } }),
    'skills/broken/skill.yaml': 'id: broken',
  });
  await logHistory(dir, [
    { skill: 'perfect', times: 30, ms: 99 },
    { skill: 'perfect', times: 90, code: 'INVALID_INPUT' },
    {
      skill: 'perfect',
      code: 'SKILL_UNAVAILABLE',
      message: 'perfect@0.0.0 is switched off.',
      details: { cause: 'disabled' },
    },
    { skill: 'perfect', code: FAILED, replayed: true },
    { skill: 'bare', ago: 6 * DAY },
    { skill: 'fifth', times: 16 },
    ...['order 41 is gone', 'order 97 is gone', 'no route', 'no route'].map((message) => ({
      skill: 'fifth',
      code: FAILED,
      message,
    })),
    { skill: 'slow', times: 5, ms: 250 },
    { skill: 'cold', ms: 900 },
    { skill: 'cold', times: 2 },
    { skill: 'once', ms: 900 },
    { skill: 'misused', times: 3, code: 'INVALID_INPUT' },
    { skill: 'idle', ago: 8 * DAY },
    { skill: 'mended', times: 50, code: 'TIMEOUT', ago: 3 * HOUR },
    { skill: 'mended', times: 10 },
    { skill: 'blip', times: 999, ago: 2 * DAY },
    { skill: 'blip', code: FAILED },
    { skill: 'covered', times: 4, degraded: { reason: 'fallback' } },
  ]);
  const items = JSON.parse((await runCli(dir, ['health', '--json'])).stdout);
  const health = Object.fromEntries(items.map((item) => [item.id, item]));
  expect(Object.fromEntries(items.map(({ id, score }) => [id, score]))).toEqual({
    perfect: 100,
    bare: 90,
    cold: 100,
    once: 100,
    mended: 100,
    blip: 100,
    fifth: 51,
    slow: 50,
    covered: 0,
    misused: null,
    idle: null,
    broken: null,
  });
  expect(items.slice(0, 3).map(({ id }) => id)).toEqual(['covered', 'slow', 'fifth']);
  expect(items.filter(({ unused }) => unused).map(({ id }) => id)).toEqual(['broken', 'idle']);
  expect(health.perfect.week).toMatchObject({ calls: 122, succeeded: 30, failed: 0 });
  expect(health.mended).toMatchObject({ window: 'recent', week: { score: 0 } });
  expect(health.blip).toMatchObject({ window: 'week', recent: { score: 0 } });
  expect(health.slow.lost).toEqual({ failures: 0, latency: 50, documentation: 0 });
  expect(Math.abs(health.slow.week.p95_ms / 250 - 1)).toBeLessThan(0.05);
  expect(health.fifth.reasons[0]).toBe('4 of 20 calls failed in the last hour (-49).');
  expect(health.covered.top_errors).toMatchObject([{ code: 'FALLBACK', count: 4 }]);

  const { stdout } = await runCli(dir, ['health', 'fifth']);
  expect(stdout).toContain('fifth: health 51');
  expect(stdout).toMatch(/^2 +SKILL_EXECUTION_FAILED +\w+ +order <n> is gone$/m);
});

test('the healthier of equal matches comes first, even from beyond the limit', async () => {
  const twins = ['aa', 'bb', 'cc'].map((id) => skill(id, ECHO, { description: 'Converts money between currencies.' }));
  const dir = makeProject(...twins, skill('dd', ECHO, { description: 'Counts money in a long and roundabout way.' }));
  await logHistory(dir, [{ skill: 'aa', code: FAILED }, { skill: 'cc' }, { skill: 'dd' }]);
  const { search } = (await openProject(dir, { longLived: false })).runtime;
  const found = async (limit) => (await search.find(OPERATOR, 'convert money', { limit })).map(({ id }) => id);
  expect(await found(10)).toEqual(['cc', 'bb', 'aa', 'dd']);
  expect(await found(1)).toEqual(['cc']);
});

test.each([
  ['user 550e8400-e29b-41d4-a716-446655440000 is locked', 'user <id> is locked'],
  ['No such charge: ch_3Nx8aB2eZ', 'No such charge: <id>'],
  ['connect ECONNREFUSED 10.0.0.7:5432 after 30000ms', 'connect ECONNREFUSED <address> after <n>ms'],
  [String.raw`api answered 503: {"error":"no \"kind\"", "row":7}`, 'api answered 503: {"error":<text>, "row":<n>}'],
  [`cannot open "payroll": ${'long '.repeat(40)}`, `cannot open <text>: ${'long '.repeat(36)}…`],
  [`can't mail user1@example.com about "Q3 pay"; it's late`, "can't mail <email> about <text>; it's late"],
  ['GET https://api.example.com/u/user1?k=v\nfailed', 'GET https://api.example.com/… failed'],
  [
    'Step "mail2[14]" failed. Its call to "send-v2" failed: no "Ada"',
    'Step "mail2" failed. Its call to "send-v2" failed: no <text>',
  ],
  ['订单12345不存在', '订单<n>不存在'],
])('folds %j', (message, cause) => expect(foldMessage(message)).toBe(cause));
