import { expect, test } from 'vitest';
import { Cancellation } from '../../../src/core/cancellation.js';
import { startLedger } from '../../support/ledger.js';
import { ECHO, skill } from '../../support/project.js';
import { OPERATOR, startProject } from '../../support/runtime.js';
import { until } from '../../support/until.js';
import { query, workflow } from './projects.js';

const PURE = { side_effect: false, retry_policy: { max_attempts: 1 } };
const HANG = 'module.exports = (_, { signal }) => new Promise((_, no) => signal.addEventListener("abort", no));';
const PICKY = 'module.exports = (input) => { if (input.n === 2) throw new Error("Not two."); return input; };';
const typed = (properties) => ({ type: 'object', properties });

test('a workflow without side effects', async () => {
  const ledger = await startLedger();
  const each = (name, more) => [
    { id: 'all', skill: name, for_each: '${input.list}', input: { n: '${item}' }, ...more },
  ];
  const { call, runtime, dir } = await startProject(
    skill('echo', ECHO, PURE),
    skill('typed', ECHO, { ...PURE, input_schema: typed({ text: { type: 'string' }, n: { type: 'number' } }) }),
    skill('hang', HANG, PURE),
    skill('picky', PICKY, PURE),
    skill('narrow', ECHO, { ...PURE, limits: { max_concurrent: 1, queue_timeout_ms: 1 } }),
    skill('guarded', ECHO, { ...PURE, approval_required: true }),
    ledger.skill('read', PURE),
    workflow(
      'chain',
      [
        { id: 'last', skill: 'typed', input: { text: '${steps.first.n}', n: '${steps.first.text}' } },
        { id: 'first', skill: 'echo', input: '${input}' },
        { id: 'never', skill: 'hang', if: '${input.n > `100`}' },
      ],
      { output: '${steps}' },
    ),
    workflow('wide', [
      { id: 'one', skill: 'read', input: { hold: true } },
      { id: 'many', skill: 'read', for_each: [1, 2, 3, 4, 5], concurrency: 2, input: { hold: true, at: '${index}' } },
    ]),
    workflow(
      'partial',
      [
        { id: 'slow', skill: 'hang', optional: true, timeout_ms: 50 },
        { id: 'sure', skill: 'echo', input: { n: '${not_null(steps.slow.n, `7`)}' } },
      ],
      { output: { slow: '${steps.slow.n}', n: '${steps.sure.n}' }, output_schema: typed({ slow: { type: 'number' } }) },
    ),
    workflow('late', [{ id: 'slow', skill: 'hang' }], { timeout_ms: 50 }),
    workflow('late-optional', [{ id: 'slow', skill: 'hang', optional: true }], { timeout_ms: 50 }),
    workflow('strict', [{ id: 'slow', skill: 'hang' }, ...each('picky')]),
    workflow('lenient', each('picky', { optional: true })),
    workflow('crowd', each('narrow', { concurrency: 16 })),
    workflow('asks', [{ id: 'a', skill: 'guarded', optional: true }]),
    workflow('slip', [{ id: 'a', skill: 'typed', input: { txet: 'x' } }]),
  );

  expect((await call('chain', { n: 5, text: '6' })).output).toEqual({
    first: { n: 5, text: '6' },
    last: { text: '5', n: 6 },
    never: null,
  });

  const wide = call('wide');
  await until(() => ledger.entries.length >= 3);
  await call('read');
  expect(ledger.entries.filter(({ hold }) => hold)).toHaveLength(3);
  ledger.release();
  expect((await wide).output.map(({ entry }) => ledger.entries[entry - 1].at)).toEqual([0, 1, 2, 3, 4]);

  const partial = await call('partial');
  expect(partial.output).toEqual({ n: 7 });
  expect(partial.degraded).toMatchObject({ reason: 'partial', steps: [{ step: 'slow', code: 'TIMEOUT' }] });
  expect((await call('late')).error).toMatchObject({ code: 'TIMEOUT', retryable: true });
  expect(await call('late-optional')).toMatchObject({ output: null, degraded: { reason: 'partial' } });

  const list = [1, 2, 3];
  expect((await call('strict', { list })).error).toMatchObject({
    message: expect.stringMatching(/Step "all\[1\]" failed.*Not two/),
    details: { step: 'all[1]', dependency: { skill: 'picky' } },
  });
  expect((await call('lenient', { list })).output).toEqual([{ n: 1 }, null, { n: 3 }]);
  expect((await call('crowd', { list: 'abc' })).error.message).toMatch(/needs an array/);
  expect((await call('crowd', { list: Array(100_001).fill(0) })).error.code).toBe('TOO_LARGE');
  expect((await call('crowd', { list: Array(100).fill(1) })).output).toHaveLength(100);
  const refused = await runtime.calls.list(OPERATOR, { skill: 'narrow', code: 'OVERLOADED' });
  expect(refused.items.length).toBeGreaterThan(0);

  const cancellation = new Cancellation();
  const cancelled = call('strict', { list: [] }, { cancellation });
  setImmediate(() => cancellation.cancel('cancelled'));
  expect((await cancelled).error.code).toBe('CANCELLED');

  const { error } = await call('asks');
  expect([error.code, error.details.waiting]).toEqual(['APPROVAL_REQUIRED', undefined]);
  expect((await call('slip')).error.message).toMatch(/skills\/slip\/skill.yaml:7: .*Did you mean "text"/);
  expect(query(dir, 'SELECT id FROM calls WHERE idempotency_key IS NOT NULL OR run_started = 1')).toEqual([]);
});
