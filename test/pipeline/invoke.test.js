import { expect, test } from 'vitest';
import { startLedger } from '../support/ledger.js';
import { skill } from '../support/project.js';
import { until } from '../support/until.js';
import { startYard } from '../support/yard.js';

const RELAY = `module.exports = ({ path: [next, ...path] }, { invoke, userId, sessionId, traceId, callId }) =>
  next ? invoke(next, { path }) : { userId, sessionId, traceId, callId };`;
const relay = (id, dependencies, manifest) => skill(id, RELAY, { side_effect: false, dependencies, ...manifest });

test('a skill invokes only what it declares, as the same caller, within the limits of a chain', async () => {
  const { yard } = await startYard(relay('a', ['b']), relay('b', ['a', 'c']), relay('c', ['d']), relay('d', []), {
    'skillyard.yaml': 'limits: { nesting: 2 }\nroles: { partial: { allow: [a, b, c] } }',
  });
  const result = await yard.call('a', { path: ['b'] }, { as: 'user-1', sessionId: 's' });
  expect(result.output).toMatchObject({ userId: 'user-1', sessionId: 's', traceId: result.trace_id });
  expect(await yard.calls.get(result.output.callId)).toMatchObject({ skill: 'b', parent_id: result.call_id });

  const errorOf = async (path, options) => (await yard.call('a', { path }, options)).error;
  expect(await errorOf(['c'])).toMatchObject({ code: 'FORBIDDEN', message: expect.stringContaining('"dependencies"') });
  expect(await errorOf(['b', 'a'])).toMatchObject({ code: 'DEPENDENCY_CYCLE', details: { chain: ['a', 'b', 'a'] } });
  expect(await errorOf(['b', 'c'])).toBeUndefined();
  expect(await errorOf(['b', 'c', 'd'])).toMatchObject({ code: 'DEPTH_EXCEEDED' });
  const refused = await yard.call('a', { path: [] }, { as: { id: 'user-2', roles: ['partial'] } });
  expect(refused).toMatchObject({ error: { code: 'FORBIDDEN' }, attempts: 0 });
  expect(refused.error.message).not.toContain('"d"');
});

test('only the innermost call retries, and it is cancelled with its parent', async () => {
  const ledger = await startLedger(({ hold }) => (hold ? undefined : { error: {} }));
  const quick = { side_effect: false, retry_policy: { initial_delay_ms: 1 } };
  const { yard } = await startYard(
    skill('outer', "module.exports = (input, context) => context.invoke('inner', input);", {
      ...quick,
      dependencies: ['inner'],
    }),
    ledger.skill('inner', quick),
  );
  expect(await yard.call('outer')).toMatchObject({
    error: { code: 'SKILL_EXECUTION_FAILED', details: { dependency: { skill: 'inner' } } },
    attempts: 1,
  });
  expect(ledger.entries).toHaveLength(3);

  const controller = new AbortController();
  const held = yard.call('outer', { hold: true }, { signal: controller.signal });
  await until(() => ledger.entries.length === 4);
  controller.abort();
  expect((await held).error.code).toBe('CANCELLED');
  await until(async () => (await yard.calls.list({ skill: 'inner', code: 'CANCELLED' })).items.length === 1);
});
