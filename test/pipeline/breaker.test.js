import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Attempt } from '../../src/core/attempt.js';
import { SkillError } from '../../src/core/errors.js';
import { SharedBreaker } from '../../src/extensions/cluster/shared/shared-breaker.js';
import { Circuit } from '../../src/pipeline/breaker/circuit.js';
import { Circuits } from '../../src/pipeline/breaker/circuits.js';
import { breakCircuit } from '../../src/pipeline/stages/breaker.js';
import { startLedger } from '../support/ledger.js';
import { skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';
import { startYard } from '../support/yard.js';

const TOUCHY = { side_effect: false, retry_policy: { max_attempts: 1 }, circuit_breaker: { min_calls: 3 } };

describe('a circuit', () => {
  const policy = { error_rate: 0.6, window_ms: 10_000, min_calls: 5, open_ms: 30_000 };
  const after = (outcomes, gapMs = 1) => {
    const circuit = new Circuit(policy);
    [...outcomes].forEach((mark, index) =>
      circuit.leave('normal', mark === 'x' ? 'failure' : 'success', index * gapMs),
    );
    return circuit;
  };

  test('opens at the error rate, given enough calls within the window', () => {
    expect(after('xxxx').isOpen).toBe(false);
    expect(after('...xx').isOpen).toBe(false);
    expect(after('..xxx').isOpen).toBe(true);
    expect(after('xxxxxxxx', 3000).isOpen).toBe(false);
  });

  test('lets one probe through after its rest', () => {
    const circuit = after('xxxxx');
    expect(circuit.enter(30_000)).toBe('refused');
    expect([circuit.enter(30_004), circuit.enter(30_005)]).toEqual(['probe', 'refused']);
    circuit.leave('probe', 'failure', 31_000);
    expect(circuit.retryAfterMs(32_000)).toBe(29_000);
    expect(circuit.enter(61_000)).toBe('probe');
    circuit.leave('probe', 'neither', 61_001);
    expect(circuit.enter(61_002)).toBe('probe');
    circuit.leave('probe', 'success', 61_003);
    expect(circuit.enter(61_004)).toBe('normal');
  });
});

test('an open circuit runs nothing, for that version alone', async () => {
  const ledger = await startLedger(({ fail }) => fail && { error: {} });
  const { yard } = await startYard(
    ledger.skill('read', { ...TOUCHY, version: '1.0.0' }),
    ledger.skill('read', { ...TOUCHY, version: '2.0.0' }, 'read-2'),
  );
  for (let i = 0; i < 3; i++) await yard.call('read', { fail: true });
  const refused = await yard.call('read');
  expect(refused).toMatchObject({ error: { code: 'CIRCUIT_OPEN' }, attempts: 0 });
  expect(refused.error.details.retry_after_ms).toBeGreaterThan(0);
  expect(ledger.entries).toHaveLength(3);
  expect((await yard.call('read@2.0.0')).ok).toBe(true);
});

describe('among several callers', () => {
  const PARSE = 'module.exports = ({ text = "1" }) => JSON.parse(text);';
  const BAD = { text: '{' };
  const start = async (manifest) => {
    const project = await startProject(skill('parse', PARSE, { side_effect: false, isolation: 'shared', ...manifest }));
    const as = async (who, input) => {
      const caller = { roles: [], door: 'http', unrestricted: true, ...(typeof who === 'string' ? { id: who } : who) };
      const result = await project.call('parse', input, { caller });
      return result.error ?? 'ok';
    };
    return { ...project, as };
  };
  const ONCE = { retry_policy: { max_attempts: 1 }, circuit_breaker: { window_ms: 600_000, open_ms: 600_000 } };

  test("one caller's failures open the circuit for that caller only", async () => {
    const { as, logs } = await start(ONCE);
    const ann = { id: '42', tenant: 'a' };
    expect(await as('bob')).toBe('ok');
    for (let n = 0; n < 10; n++) await as(ann, BAD);
    expect(await as(ann)).toMatchObject({ code: 'CIRCUIT_OPEN', details: { fault: 'caller' } });
    await as('bob', BAD);
    expect([await as('bob'), await as({ id: '42', tenant: 'b' })]).toEqual(['ok', 'ok']);
    expect(logs.filter(({ event }) => event)).toEqual([]);
  });

  test('invented sessions do not pass for several callers, and real callers do', async () => {
    const { as } = await start(ONCE);
    for (let n = 0; n < 30; n++) await as({ id: 'anonymous', anonymous: true, session: `s${n}` }, BAD);
    expect(await as('bob')).toBe('ok');
    for (const id of ['ann', 'bob', 'cat', 'ann', 'cat', 'bob', 'ann', 'cat']) await as(id, BAD);
    expect((await as('dan')).code).toBe('CIRCUIT_OPEN');
  });

  const RETRIED = { ...ONCE, retry_policy: { max_attempts: 3, initial_delay_ms: 1 } };

  test('retries of a few bad inputs do not pass for an outage', async () => {
    const { as } = await start(RETRIED);
    for (const id of ['ann', 'ann', 'ann', 'ann', 'ann', 'bob', 'bob']) await as(id, BAD);
    expect(await as('cat')).toBe('ok');
  });

  test('bad inputs from many callers never open it for all while another succeeds', async () => {
    const { as, logs } = await start(RETRIED);
    for (let round = 0; round < 6; round++) {
      for (const id of ['ann', 'bob', 'cat']) await as(`${id}${round % 3}`, BAD);
      expect(await as(`new${round}`)).toBe('ok');
    }
    expect(logs.filter(({ data }) => data?.scope === 'all')).toEqual([]);
  });

  test.for([1, 3, 10])(
    'an outage that two callers meet opens it for all, with %i attempts a call',
    async (max_attempts) => {
      const { as } = await start({ ...ONCE, retry_policy: { max_attempts, initial_delay_ms: 1, backoff_factor: 1 } });
      for (let n = 0; n < Math.min(5, 10 / max_attempts); n++) for (const id of ['ann', 'bob']) await as(id, BAD);
      expect((await as('cat')).code).toBe('CIRCUIT_OPEN');
    },
  );

  test('a caller who was being served may probe at once, until it fails too', async () => {
    const { as } = await start(ONCE);
    expect([await as('cat'), await as('dan')]).toEqual(['ok', 'ok']);
    for (let n = 0; n < 5; n++) for (const id of ['ann', 'bob']) await as(id, BAD);
    expect([(await as('dan', BAD)).code, (await as('dan')).code]).toEqual(['SKILL_EXECUTION_FAILED', 'CIRCUIT_OPEN']);
    expect([(await as('eve')).code, await as('cat'), await as('eve')]).toEqual(['CIRCUIT_OPEN', 'ok', 'ok']);
  });

  test('a caller who fails every probe does not keep it open for all', async () => {
    vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    const { as } = await start(ONCE);
    for (let n = 0; n < 10; n++) await as(`user${n}`, BAD);
    for (const next of ['CIRCUIT_OPEN', undefined]) {
      vi.setSystemTime(Date.now() + 601_000);
      expect((await as('ann', BAD)).code).toBe('SKILL_EXECUTION_FAILED');
      expect((await as('bob')).code).toBe(next);
    }
  });

  test("async calls that wait for one caller's circuit do not hold up another's", async () => {
    const { runtime, dir } = await start(ONCE);
    const submit = (id) =>
      runtime.submit({
        skill: 'parse',
        input: id === 'ann' ? BAD : {},
        caller: { id, roles: ['admin'], door: 'http' },
      });
    for (let n = 0; n < 100; n++) await submit('ann');
    const { logs } = await openProject(dir, { recovers: true });
    await until(() => logs.some(({ message }) => message.includes('has opened')));
    const { call_id } = await submit('bob');
    await until(async () => (await runtime.calls.get(OPERATOR, call_id)).ok);
  });

  test('it forgets the circuits of callers long gone, and keeps those in use', () => {
    const circuits = new Circuits({}, () => ({}));
    const [gone, busy] = [circuits.of('gone'), circuits.of('busy')];
    for (let n = 0; n < 5000; n++) expect(circuits.of(`other${n}`) && circuits.of('busy')).toBe(busy);
    expect(circuits.of('gone')).not.toBe(gone);
  });
});

test('a successful probe closes the circuit', async () => {
  const ledger = await startLedger(({ fail }) => fail && { error: {} });
  const { yard, logs } = await startYard(
    ledger.skill('read', { ...TOUCHY, circuit_breaker: { min_calls: 3, open_ms: 100 } }),
  );
  for (let i = 0; i < 3; i++) await yard.call('read', { fail: true });
  await until(async () => (await yard.call('read')).ok);
  expect(logs.map(({ message }) => message).filter((text) => text.includes('circuit'))).toEqual([
    expect.stringContaining('opened'),
    expect.stringContaining('closed'),
  ]);
});

test("callers' mistakes do not trip it", async () => {
  const ledger = await startLedger(({ n }) => (n ? { error: { code: 'INVALID_INPUT' } } : undefined));
  const input_schema = { type: 'object', properties: { n: { type: 'integer' } } };
  const { yard } = await startYard(ledger.skill('read', { ...TOUCHY, input_schema }));
  for (const n of ['x', 'x', 'x', 1, 1, 1, 1])
    expect((await yard.call('read', { n })).error.code).toBe('INVALID_INPUT');
  expect((await yard.call('read')).ok).toBe(true);
});

test('mending the code closes it', async () => {
  const { yard, dir } = await startYard(
    skill('read', 'module.exports = () => { throw new Error("bug"); };', {
      ...TOUCHY,
      circuit_breaker: { min_calls: 3, open_ms: 600_000 },
    }),
  );
  for (let i = 0; i < 3; i++) await yard.call('read');
  expect((await yard.call('read')).error.code).toBe('CIRCUIT_OPEN');
  writeFiles(dir, { 'skills/read/index.js': 'module.exports = () => "mended";' });
  expect(await until(async () => (await yard.call('read')).output)).toBe('mended');
});

test("a cluster's nodes count failures together for the same files, however each has built them", async () => {
  const counted = [];
  const redis = {
    cache: {},
    openCircuits: new Map(),
    noteFailer: async (_, { party }) => [party],
    async countOutcomes(name, outcomes) {
      counted.push(name);
      return outcomes;
    },
  };
  const manifest = { circuit_breaker: { error_rate: 0.6, window_ms: 10_000, min_calls: 10, open_ms: 30_000 } };
  const fail = () => Promise.reject(new SkillError('TIMEOUT', 'Too slow.'));
  for (const [digest, sourceDigest] of ['ax', 'bx', 'cy']) {
    const built = { id: 'rates', version: '1.0.0', manifest, code: { ready: { digest, sourceDigest } } };
    await expect(
      breakCircuit(built, new SharedBreaker(built, redis), () => {})(fail)({
        caller: { id: 'ann' },
        attempt: new Attempt(),
      }),
    ).rejects.toThrow('Too slow.');
  }
  expect(counted.map((name) => counted.indexOf(name))).toEqual([0, 1, 0, 1, 4, 5]);
});
