import { expect, test } from 'vitest';
import { ECHO_SKILL, scriptSkill } from '../kinds/script/project.js';
import { startLedger } from '../support/ledger.js';
import { until } from '../support/until.js';
import { startCluster } from './support/cluster.js';

test('a script that one worker paused is finished by another, with no write repeated', async () => {
  const ledger = await startLedger();
  const files = {
    ...scriptSkill('run'),
    ...ECHO_SKILL,
    ...ledger.skill('save'),
    ...ledger.skill('pay', { approval_required: true }),
  };
  const cluster = await startCluster({ files });
  const server = await cluster.serve();
  const first = await cluster.worker();
  const code = `const { lot } = await skills.echoBack({ lot: Math.random() });
    await skills.save({ lot });
    await skills.pay({ lot });
    return lot;`;
  const { error } = await server.call('run', { code }, { key: 'once' });
  expect(error).toMatchObject({ code: 'APPROVAL_REQUIRED', details: { waiting: true } });
  await first.stop();

  const [approver] = await Promise.all([
    cluster.run(['token', 'create', '--user', 'approver', '--role', 'admin']),
    cluster.worker(),
  ]);
  const authorization = `Bearer ${approver.stdout.trim()}`;
  await server.request('POST', `/v1/calls/${error.details.call_id}/approve`, {}, { authorization });
  const { output } = await until(async () => {
    const result = await server.call('run', { code }, { key: 'once' });
    return !result.error?.details.waiting && result;
  });
  expect(ledger.entries.map(({ lot }) => lot)).toEqual([output.result, output.result]);
}, 120_000);
