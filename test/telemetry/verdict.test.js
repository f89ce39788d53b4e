import { expect, test } from 'vitest';
import { storedStanding, storedVerdict } from '../../src/core/verdict.js';
import { workflow } from '../kinds/workflow/projects.js';
import { startMock } from '../support/mock-server.js';
import { skill } from '../support/project.js';
import { OPERATOR, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const PLAIN = { side_effect: false, retry_policy: { max_attempts: 1 } };
const ONE = 'module.exports = () => 1;';
const user = (id) => ({ caller: { id, roles: ['admin'], door: 'http' } });

const logged = ({ runtime }, id, count = 1) =>
  until(async () => {
    const { items } = await runtime.calls.list(OPERATOR, { skill: id, status: 'done' });
    return items.length >= count && items;
  });
const healthOf = ({ runtime }, id, calls) =>
  until(async () => {
    const health = await runtime.insight.healthOf(OPERATOR, id);
    return health.week.calls >= calls && health;
  });

test("a workflow's verdict is its step's", async () => {
  const picky =
    "module.exports = () => { throw Object.assign(new Error('No such city.'), { code: 'INVALID_INPUT' }); };";
  const project = await startProject(
    skill('picky', picky, PLAIN),
    skill('keyless', ONE, { ...PLAIN, required_secrets: ['KEY'] }),
    skill('buggy', 'module.exports = () => JSON.parse("{");', PLAIN),
    ...['picky', 'keyless', 'buggy'].map((id) => workflow(`via-${id}`, [{ id: 'one', skill: id }])),
  );
  for (let n = 0; n < 12; n++) expect((await project.call('via-picky')).error.message).toContain('No such city.');
  await project.call('via-keyless');
  await project.call('via-buggy');
  for (const [id, verdict, failed] of [
    ['picky', 'caller', 0],
    ['keyless', 'setup', 1],
    ['buggy', 'skill', 1],
  ]) {
    expect((await logged(project, `via-${id}`))[0].verdict).toBe(verdict);
    expect((await healthOf(project, `via-${id}`, 1)).week.failed).toBe(failed);
  }
});

test("a call that hangs past its step's, its workflow's or its invoker's time has timed out", async () => {
  const invoker = "module.exports = (input, context) => context.invoke('hang', input);";
  const step = { id: 'one', skill: 'hang', input: { hang: true } };
  const project = await startProject(
    skill('hang', 'module.exports = ({ hang }) => (hang ? new Promise(() => {}) : 1);', PLAIN),
    workflow('by-step', [{ ...step, timeout_ms: 1000 }]),
    workflow('by-run', [step], { timeout_ms: 1000 }),
    skill('by-code', invoker, { ...PLAIN, dependencies: ['hang'], timeout_ms: 1000 }),
  );
  for (const id of ['by-step', 'by-run', 'by-code']) {
    await project.call('hang');
    const { error, call_id } = await project.call(id, { hang: true });
    expect(error.code).toBe('TIMEOUT');
    const made = await until(async () =>
      (await logged(project, 'hang')).find(({ parent_id }) => parent_id === call_id),
    );
    expect(made).toMatchObject({ error_code: 'TIMEOUT', verdict: 'skill' });
  }
});

test('a failure that a fallback answered keeps its cause', async () => {
  const project = await startProject(
    skill('first', 'module.exports = () => { throw new Error("Order 41 is gone."); };', {
      ...PLAIN,
      fallback_skill_id: 'second',
    }),
    skill('second', ONE, PLAIN),
  );
  const cause = 'SKILL_EXECUTION_FAILED';
  expect((await project.call('first')).fallback_cause.code).toBe(cause);
  await project.call('first', {}, { idempotencyKey: 'k' });
  expect(await logged(project, 'first', 2)).toMatchObject(
    Array(2).fill({ ok: true, verdict: 'degraded', cause_code: cause, error_message: 'Order 41 is gone.' }),
  );
  expect((await healthOf(project, 'first', 2)).top_errors).toMatchObject([
    { code: 'FALLBACK', message: `${cause}: Order <n> is gone.`, count: 2 },
  ]);
});

test("one user's expired or missing token is that user's affair", async () => {
  const api = await startMock((request, response) => {
    response.writeHead(request.headers.authorization === 'good-token' ? 200 : 401).end('{}');
  });
  const manifest = {
    id: 'me',
    description: 'Says who you are.',
    required_secrets: ['TOKEN'],
    network_policy: { allowed_hosts: [api.host] },
    circuit_breaker: { window_ms: 600_000 },
    http: { method: 'GET', url: api.url, headers: { authorization: '${secrets.TOKEN}' } },
  };
  const project = await startProject({ 'skills/me/skill.yaml': JSON.stringify(manifest) });
  const { runtime, call } = project;
  await (await runtime.secrets.ofProject()).grant(OPERATOR, 'TOKEN', 'me');
  const secrets = await runtime.secrets.ofUsers();
  await secrets.set(user('ann').caller, 'TOKEN', 'expired-token');
  await secrets.set(user('bob').caller, 'TOKEN', 'good-token');
  const codeOf = async (id) => (await call('me', {}, user(id))).error?.code;
  expect(await codeOf('bob')).toBeUndefined();
  for (let n = 0; n < 10; n++) await codeOf('ann');
  expect([await codeOf('ann'), await codeOf('bob'), await codeOf('cat')]).toEqual([
    'CIRCUIT_OPEN',
    undefined,
    'SECRET_MISSING',
  ]);
  expect((await healthOf(project, 'me', 14)).week).toMatchObject({ succeeded: 2, failed: 0 });
});

test('a canary that lacks its secret loses health, is rolled back, and is promoted only once it has it', async () => {
  const project = await startProject(
    skill('tool', ONE, { ...PLAIN, version: '1.0.0' }),
    skill('tool', ONE, { ...PLAIN, version: '2.0.0', required_secrets: ['KEY'] }, 'next'),
    skill('keyless', ONE, { ...PLAIN, required_secrets: ['KEY'] }),
    skill('tool', ONE, { ...PLAIN, version: '3.0.0', dependencies: ['keyless'] }, 'last'),
  );
  const { runtime, call, logs } = project;
  const rollout = (percent) => runtime.releases.rollout(OPERATOR, 'tool@2.0.0', { percent, allowMajor: true });
  await rollout(50);
  await until(async () => (await call('tool')) && logs.some(({ event }) => event === 'rolled_back'));
  const health = await until(async () => {
    const now = await healthOf(project, 'tool', 1);
    return now.week.failed >= 5 && now;
  });
  expect(health.score).toBeLessThan(90);
  expect(health.top_errors[0].code).toBe('SECRET_MISSING');

  await expect(rollout(100)).rejects.toThrow('skillyard secret set KEY --skill tool@2.0.0');
  await expect(runtime.releases.promote(OPERATOR, 'tool@2.0.0')).rejects.toThrow('is not set up');
  await expect(runtime.releases.promote(OPERATOR, 'tool@3.0.0')).rejects.toThrow('"keyless": Calls will fail');
  await (await runtime.secrets.ofProject()).set(OPERATOR, 'KEY', 'a-long-value', 'tool@2.0.0');
  await runtime.releases.promote(OPERATOR, 'tool@2.0.0');
  expect(await call('tool')).toMatchObject({ ok: true, version: '2.0.0' });
});

test.each([
  [{}, 'succeeded', 'succeeded'],
  [{ degraded: 'partial' }, 'degraded', 'succeeded'],
  [{ degraded: 'fallback' }, 'degraded', 'failed'],
  [{ error_code: 'SECRET_MISSING' }, 'setup', 'failed'],
  [{ error_code: 'OVERLOADED' }, 'overload', undefined],
  [{ error_code: 'SKILL_UNAVAILABLE', error_message: 'a@1.0.0 is switched off.' }, 'caller', undefined],
])('a row stored without a verdict, %o, is judged by what it holds', (stored, verdict, standing) => {
  const row = { error_code: null, error_message: null, degraded: null, verdict: null, cause_fault: null, ...stored };
  expect([storedVerdict(row), storedStanding(row)]).toEqual([verdict, standing]);
});
