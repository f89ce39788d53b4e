import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.js';
import { ECHO, makeProject, skill } from '../../support/project.js';

function commandsIn(...files) {
  const dir = makeProject(...files);
  const text = async (line) => (await runCli(dir, line.split(' '))).stdout;
  return { text, json: async (line) => JSON.parse(await text(`${line} --json`)) };
}

test('a call of unknown outcome is found, settled, and then replayed', async () => {
  const { text, json } = commandsIn(skill('pay', 'module.exports = () => process.exit(1);'), skill('echo', ECHO));
  const { call_id } = await json('run pay --idempotency-key k');
  await json('run echo');

  expect(await json('calls --code outcome_unknown')).toMatchObject([{ call_id, skill: 'pay', door: 'cli' }]);
  expect(await text('calls --limit 1')).toMatch(/^CALL .*\n\S+ .* echo@0\.0\.0 +operator +cli .* ok\n$/);
  expect(await json(`calls settle ${call_id} --succeeded --output {"paid":1}`)).toMatchObject({ call_id, ok: true });
  expect(await json('run pay --idempotency-key k')).toMatchObject({ ok: true, output: { paid: 1 }, replayed: true });
});

test('an async call waits for a server, and can be cancelled', async () => {
  const { text, json } = commandsIn(skill('echo', ECHO));
  const id = (await text('run echo --async')).trim();
  expect(await text(`calls show ${id}`)).toContain('status: queued');
  expect(await json(`calls cancel ${id}`)).toMatchObject({ status: 'done', error_code: 'CANCELLED' });
});

test('a skill is disabled, enabled and deprecated', async () => {
  const { text, json } = commandsIn(skill('echo', ECHO));
  expect(await text('disable echo --note audit')).toBe('Disabled echo.\n');
  expect((await json('run echo')).error).toMatchObject({
    code: 'SKILL_UNAVAILABLE',
    message: expect.stringContaining('audit'),
  });
  await json('enable echo');
  expect(await json('run echo')).toMatchObject({ ok: true });
  expect(await text('deprecate echo')).toMatch(/^operator +\d+ /m);
});

test('a version is rolled out and promoted', async () => {
  const version = (number) => skill('echo', ECHO, { version: number }, `echo-${number}`);
  const { text, json } = commandsIn(version('1.0.0'), version('2.0.0'));
  expect(await json('rollout echo@2.0.0 --percent 10')).toMatchObject({ ok: false });
  expect(await json('rollout echo@2.0.0 --percent 10% --allow-major')).toMatchObject({ ok: true, percent: 10 });
  expect(await text('list')).toMatch(/2\.0\.0 +ready, 10% rollout/);
  await json('promote echo@2.0.0');
  expect(await json('run echo')).toMatchObject({ version: '2.0.0' });
});
