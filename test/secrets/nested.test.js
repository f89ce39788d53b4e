import { expect, test } from 'vitest';
import { ECHO, skill } from '../support/project.js';
import { OPERATOR, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';
import { openYard } from '../support/yard.js';

const PART = 'k7Qp2-Zr9x';
const SECRET = PART.repeat(8);
const HOLDER = `module.exports = async ({ to }, { invoke, secrets }) =>
  (await invoke(to, { key: secrets.KEY }).catch(({ code }) => code));`;
const LOUD = `module.exports = ({ key }) => {
  console.log('got', key);
  throw new Error('refused ' + key);
};`;

test('a secret that is passed to another skill stays out of its log and of the call log', async () => {
  const { runtime, call, dir, logs } = await startProject(
    skill('holder', HOLDER, { required_secrets: ['KEY'], dependencies: ['strict', 'relay', 'measure'] }),
    skill('strict', ECHO, { input_schema: { type: 'object', properties: { key: { type: 'integer' } } } }),
    skill('relay', "module.exports = (input, { invoke }) => invoke('loud', input);", { dependencies: ['loud'] }),
    skill('loud', LOUD, { side_effect: false, retry_policy: { initial_delay_ms: 1 } }),
    skill('measure', 'module.exports = ({ key }) => key.length;'),
  );
  await (await runtime.secrets.ofProject()).set(OPERATOR, 'KEY', SECRET, 'holder');
  const outputs = [];
  for (const to of ['strict', 'relay', 'measure']) outputs.push((await call('holder', { to })).output);
  expect(outputs).toEqual(['INVALID_INPUT', 'SKILL_EXECUTION_FAILED', SECRET.length]);
  await runtime.close();

  const { items } = await (await openYard(dir)).yard.calls.list();
  expect(items.find((item) => item.skill === 'loud').error_message).toContain('refused [redacted]');
  expect(logs).toContainEqual(expect.objectContaining({ message: 'got [redacted]' }));
  expect([...items, ...logs].filter((entry) => JSON.stringify(entry).includes(PART))).toEqual([]);
});

test.each([false, true])('no stored call shows a passed secret, with call_log.payloads %s', async (payloads) => {
  const gated = { approval_required: true };
  const targets = ['hang', 'gate', 'gated-echo', 'flow', 'tell'];
  const { runtime, call, logs } = await startProject(
    { 'skillyard.yaml': `call_log: { payloads: ${payloads} }\n` },
    skill('holder', HOLDER, { required_secrets: ['KEY'], dependencies: targets }),
    skill('hang', 'module.exports = () => new Promise(() => {});', { timeout_ms: 300 }),
    skill('gate', LOUD, gated),
    skill('gated-echo', 'module.exports = ({ key }) => ({ key, length: key.length });', gated),
    skill('echo', ECHO),
    skill('tell', "module.exports = (input, { emit }) => emit('seen', input);", { emits: ['seen'] }),
    {
      'skills/flow/skill.yaml':
        'id: flow\ndescription: Echoes.\nsteps: [{ id: a, skill: echo, input: { key: "${input.key}" } }]\n',
    },
  );
  await (await runtime.secrets.ofProject()).set(OPERATOR, 'KEY', SECRET, 'holder');
  for (const to of targets) await call('holder', { to });
  const records = async () => {
    const { items } = await runtime.calls.list(OPERATOR, {});
    return Promise.all(items.map(({ call_id }) => runtime.calls.get(OPERATOR, call_id)));
  };
  const recordOf = async (id) => (await records()).find((record) => record.skill === id);

  const before = await records();
  for (const id of ['hang', 'gate']) expect((await recordOf(id)).input).toEqual({ key: '[redacted]' });
  expect((await recordOf('tell')).error_message).toContain('a masked value is never passed on');
  expect((await recordOf('flow')).ok).toBe(true);
  for (const id of ['gate', 'gated-echo'])
    await runtime.approvals.approve({ ...OPERATOR, id: 'approver' }, (await recordOf(id)).call_id);
  await until(async () => (await records()).every(({ status }) => status === 'done'));
  expect((await recordOf('gate')).error_message).toContain('refused [redacted]');
  expect((await recordOf('gated-echo')).result.output).toEqual({ key: '[redacted]', length: SECRET.length });
  expect(JSON.stringify([before, await records(), logs])).not.toContain(PART);
});
