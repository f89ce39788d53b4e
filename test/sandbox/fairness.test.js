import { expect, test, vi } from 'vitest';
import { processCap } from '../../src/config/process-cap.js';
import { FOREVER, makeSkill, SCRIPTED, startRunner, WAIT } from '../kinds/harness.js';

const as = (id, more) => ({ caller: { id, roles: [], door: 'library' }, ...more });
const HOLD = { code: `console.log('holding'); ${FOREVER}` };
const MIB = 1024 * 1024;

test('two saturated skills leave room for another caller of theirs, and for a third skill', async () => {
  const { run, printed, peak } = startRunner({ limits: { processes: 8 } });
  const slow = ['one', 'two'].map((id) => makeSkill(SCRIPTED, { id }));
  for (let call = 0; call < 64; call++) void run(slow[call % 2], HOLD, as('flooder'));
  await vi.waitUntil(() => printed('holding').length === 6, WAIT);
  void run(slow[0], HOLD, as('other'));
  await vi.waitUntil(() => printed('holding').length === 7, WAIT);
  expect(await run(makeSkill(SCRIPTED, { id: 'quick' }), {}, as('other'))).toHaveProperty('output');
  expect(peak.processes).toBe(8);
});

test('a call that finds every process taken is told who has them', async () => {
  const { run, printed } = startRunner({ limits: { processes: 1 } });
  const slow = makeSkill(SCRIPTED);
  void run(slow, HOLD, as('a'));
  await vi.waitUntil(() => printed('holding').length, WAIT);
  const refusal = async (skill, id) =>
    (await run(skill, {}, as(id, { waitUntil: performance.now() + 30 }))).error.message;
  expect(await refusal(makeSkill(SCRIPTED, { id: 'quick' }), 'a')).toMatch(/^Calls to other skills hold/);
  expect(await refusal(slow, 'b')).toMatch(/^Other callers hold/);
  expect(await refusal(slow, 'a')).toMatch(/^"tested" has more calls/);
});

test('the default cap follows memory', () => {
  expect([16, 1536, 1e6].map((mb) => processCap(mb * MIB))).toEqual([8, 128, 1024]);
});

test('callers who come at once all get a process, and keep it', async () => {
  const { run, printed } = startRunner({ limits: { processes: 32 } });
  const skill = makeSkill(SCRIPTED);
  const round = () => Promise.all(Array.from({ length: 20 }, (_, id) => run(skill, {}, as(`user-${id}`))));
  const first = await round();
  expect(new Set(first.map(({ output }) => output)).size).toBe(20);
  expect(await round()).toEqual(first);
  expect(printed('churn')).toEqual([]);
});

test('the log says once that processes churn, and what to do', async () => {
  const { run, printed } = startRunner({ limits: { processes: 2 } });
  const skill = makeSkill(SCRIPTED);
  for (let id = 0; id < 13; id++) expect(await run(skill, {}, as(`user-${id}`))).toHaveProperty('output');
  expect(printed('churn')).toMatchObject([{ level: 'warn', message: expect.stringContaining('limits.processes') }]);
});
