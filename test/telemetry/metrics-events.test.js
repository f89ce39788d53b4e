import { expect, test } from 'vitest';
import { skill } from '../support/project.js';
import { startYard } from '../support/yard.js';

test('the library tells of each call, nested ones too, and a faulty listener changes nothing', async () => {
  const { yard, logs } = await startYard(
    skill('inner', `module.exports = async () => { throw new Error('No.'); };`),
    skill('outer', `module.exports = (_, c) => c.invoke('inner', {}).catch(() => 'caught');`, {
      dependencies: ['inner'],
    }),
  );
  yard.on('execution_start', () => {
    throw new Error('at once');
  });
  yard.on('execution_end', () => Promise.reject(new Error('later')));
  yard.on('error_caught', ({ error }) => (error.code = 'CHANGED'));
  const heard = [];
  const stops = ['execution_start', 'execution_end', 'error_caught'].map((name) =>
    yard.on(name, (event) => heard.push({ name, ...event })),
  );

  const { output, call_id, trace_id, duration_ms } = await yard.call('outer');

  expect(output).toBe('caught');
  expect(heard).toMatchObject([
    { name: 'execution_start', skill: 'outer', call_id, trace_id, caller: 'operator' },
    { name: 'execution_start', skill: 'inner', parent_id: call_id, trace_id },
    { name: 'error_caught', skill: 'inner', error: { code: 'SKILL_EXECUTION_FAILED' } },
    { name: 'execution_end', skill: 'inner', ok: false, attempts: 1 },
    { name: 'execution_end', skill: 'outer', ok: true, duration_ms },
  ]);
  expect(logs.map(({ message }) => message)).toEqual(
    expect.arrayContaining([
      'A listener to execution_start failed: at once',
      'A listener to execution_end failed: later',
    ]),
  );

  for (const stop of stops) stop();
  expect((await yard.call('none')).error.code).toBe('SKILL_NOT_FOUND');
  expect(heard).toHaveLength(5);
  expect(() => yard.on('executionStart', () => {})).toThrow('execution_start');
});
