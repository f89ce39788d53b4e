import { expect, test } from 'vitest';
import { ECHO, skill } from '../support/project.js';
import { OPERATOR, startProject } from '../support/runtime.js';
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
