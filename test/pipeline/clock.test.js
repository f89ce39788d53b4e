import { expect, onTestFinished, test, vi } from 'vitest';
import { rewindFutureTimes } from '../../src/store/future-times.js';
import { openDatabase } from '../../src/store/open-database.js';
import { openStateFolder } from '../../src/store/state-folder.js';
import { startLedger } from '../support/ledger.js';
import { makeProject, skill } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const DAY_MS = 86_400_000;
const SETTINGS = { 'skillyard.yaml': 'roles: { robot: { allow: [report] } }\ntriggers: { role: robot }' };

/** Sets the clock a day ahead, and gives the function that corrects it. */
function runAhead() {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + DAY_MS, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  return () => vi.useRealTimers();
}

test.each(['runs', 'is stopped'])(
  'a schedule goes on after the clock is set back while the server %s',
  async (when) => {
    const correct = runAhead();
    const ledger = await startLedger();
    const dir = makeProject(ledger.skill('report', { triggers: [{ cron: '* * * * * *' }] }), SETTINGS);
    const { runtime } = await openProject(dir, { recovers: true });
    await until(() => ledger.entries.length > 0);
    if (when === 'is stopped') await runtime.close();
    correct();
    const before = ledger.entries.length;
    if (when === 'is stopped') await openProject(dir, { recovers: true });
    await until(() => ledger.entries.length >= before + 2);
  },
);

test('a circuit and a rollout that began in the future do not wait for it', async () => {
  const correct = runAhead();
  const manifest = { side_effect: false, retry_policy: { max_attempts: 1 }, circuit_breaker: { min_calls: 3 } };
  const code = 'module.exports = ({ fail }) => { if (fail) throw new Error("No."); return 1; };';
  const { runtime, call, logs } = await startProject(
    skill('tool', code, { ...manifest, version: '1.0.0' }),
    skill('tool', 'module.exports = () => { throw new Error("Bug."); };', { ...manifest, version: '2.0.0' }, 'next'),
  );
  for (let n = 0; n < 3; n++) await call('tool', { fail: true });
  expect((await call('tool')).error.code).toBe('CIRCUIT_OPEN');
  await runtime.releases.rollout(OPERATOR, 'tool@2.0.0', { percent: 100, allowMajor: true });
  correct();
  expect((await call('tool@1.0.0')).ok).toBe(true);
  await until(async () => (await call('tool')).ok);
  await until(() => logs.some(({ event }) => event === 'rolled_back'));
});

test('only times that no right clock could have stored are brought back', async () => {
  const db = await openDatabase(openStateFolder(makeProject()));
  onTestFinished(() => db.close());
  const [soon, tomorrow] = [Date.now() + 5000, Date.now() + DAY_MS];
  const inserts = {
    expires_at: ['leases', '(owner, expires_at) VALUES (?, ?)'],
    due_at: ['deliveries', "(id, source, skill, input, created_at, due_at) VALUES (?, '', '', '', 0, ?)"],
    next_at: ['alert_channels', '(channel, failures, next_at) VALUES (?, 0, ?)'],
    quiet_until: ['alert_marks', "(subject, quiet_until) VALUES ('circuit_opened ' || ?, ?)"],
    since: ['secret_uses', "(owner, skill, name, uses, since) VALUES ('', '', ?, 1, ?)"],
  };
  for (const [column, [table, values]] of Object.entries(inserts)) {
    await db.write([
      {
        sql: `INSERT INTO ${table} ${values}`,
        each: [
          ['a', soon],
          ['b', tomorrow],
        ],
      },
    ]);
    await rewindFutureTimes(db);
    const times = (await db.read(`SELECT ${column} AS time FROM ${table}`)).map(({ time }) => time);
    expect(times).toContain(soon);
    expect(Math.max(...times)).toBeLessThan(Date.now() + 60_000);
  }
});
