import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { checkSettings } from '../../src/config/settings/check-settings.js';
import { runCli } from '../support/cli.js';
import { ECHO, makeProject, skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { until } from '../support/until.js';
import { SECRET, startService, TOKEN } from './alerts-services.js';
import { DAY, logHistory } from './insight-history.js';

const FAILED = 'SKILL_EXECUTION_FAILED';
const THROWS = "module.exports = () => { throw new Error('private words'); };";
const settingsFor = (services) => ({
  'skillyard.yaml': stringify({ alerts: { check_every_ms: 500, channels: services.map(({ channel }) => channel) } }),
});

test('each kind is told once, from any process, across two servers and a restart', async () => {
  const hook = await startService('webhook');
  const fragile = { side_effect: false, retry_policy: { max_attempts: 1 }, circuit_breaker: { min_calls: 1 } };
  const dir = makeProject(
    settingsFor([hook]),
    skill('sick', ECHO, { owner: 'payments' }),
    skill('tripped', THROWS, fragile),
    skill('quit', 'module.exports = () => process.exit(1);'),
    skill('canary', ECHO, { version: '1.0.0', side_effect: false }),
    skill('canary', THROWS, { ...fragile, version: '1.1.0', circuit_breaker: { min_calls: 1000 } }, 'canary-next'),
    { 'skills/torn/skill.yaml': 'id: torn' },
  );
  await logHistory(dir, [
    { skill: 'sick', times: 50, ago: 2 * DAY },
    { skill: 'sick', times: 10, code: FAILED, message: 'private words' },
    { skill: 'canary', times: 500, version: '1.0.0' },
  ]);
  await runCli(dir, ['run', 'tripped']);
  const library = await openProject(dir, { longLived: false });
  await library.call('tripped');
  const { call_id } = await library.call('quit');
  await library.runtime.releases.promote(OPERATOR, 'canary@1.0.0');
  await library.runtime.releases.rollout(OPERATOR, 'canary@1.1.0', { percent: 50 });
  for (let count = 0; count < 40; count++) await library.call('canary@1.1.0');
  await library.runtime.close();

  const servers = await Promise.all([1, 2].map(() => openProject(dir, { recovers: true })));
  const told = () => hook.alerts.map(({ kind, skill }) => [kind, skill].join(' ')).sort((a, b) => a.localeCompare(b));
  const first = ['circuit_opened tripped', 'health_low sick', 'outcome_unknown quit', 'rolled_back canary'];
  await until(() => hook.alerts.length >= 5);
  expect(told()).toEqual([...first, 'skill_broken torn']);
  expect(hook.alerts).toContainEqual(expect.objectContaining({ owner: 'payments', score: 0, last_week_score: 95 }));
  expect(hook.alerts).toContainEqual(expect.objectContaining({ call_id }));
  expect(JSON.stringify(hook)).not.toContain('private');

  await Promise.all(servers.map(({ runtime }) => runtime.close()));
  writeFiles(dir, { ...skill('torn', ECHO, { owner: 'tools' }), 'skills/zz/skill.yaml': 'id: zz' });
  await openProject(dir, { recovers: true });
  await until(() => told().includes('skill_broken zz'));
  writeFiles(dir, { 'skills/torn/skill.yaml': 'id: torn' });
  await until(() => hook.alerts.length >= 7);
  expect(told()).toEqual([...first, 'skill_broken torn', 'skill_broken torn', 'skill_broken zz']);
  expect(hook.alerts.at(-1)).toMatchObject({ skill: 'torn', owner: 'tools' });
  expect(hook.violations).toEqual([]);
});

test('a storm reaches each chat service as a signed, inert digest, after an outage and within its limits', async () => {
  const types = ['slack', 'feishu', 'dingtalk', 'wecom'];
  const services = await Promise.all(types.map((type) => startService(type, { outages: 1 })));
  const owner = '支付组 <!channel> <at user_id="all"></at> @all\n**[pay](https://example.com)** &lt; ops@example.com';
  const dir = makeProject(settingsFor(services), skill('sick', ECHO, { owner }), skill('pay', ECHO, { owner }));
  await logHistory(dir, [
    { skill: 'sick', times: 5, code: FAILED },
    { skill: 'pay', times: 1000 },
    { skill: 'pay', times: 60, code: 'OUTCOME_UNKNOWN' },
  ]);
  const servers = await Promise.all([1, 2].map(() => openProject(dir, { recovers: true })));
  await until(() => services.every(({ texts }) => texts.length > 0));
  await Promise.all(servers.map(({ runtime }) => runtime.close()));
  for (const { texts, violations } of services) {
    expect(violations).toEqual([]);
    expect(texts).toHaveLength(1);
    expect(texts[0]).toMatch(
      /^Skillyard: 61 alerts\n• sick, low health: .*Owner: 支付组 .*Health last week: no calls\.\n/,
    );
    expect(texts[0]).toMatch(/\nAnd \d+ more: \d+ unknown outcome\.$/);
    expect(texts[0]).not.toMatch(/[<>[\]*&]|@all|\n[^•A]/);
  }
  const logged = JSON.stringify(servers.map(({ logs }) => logs));
  expect(logged).toContain('alert channel 1 (slack): HTTP 429');
  expect(logged).toContain('alert channel 4 (wecom): errcode 45009');
  expect(logged).not.toMatch(new RegExp(`${TOKEN}|${SECRET}`));
});

test.each([
  [{ channels: [{ type: 'slack', url: `example.com/${TOKEN}` }] }, 'an http or https URL'],
  [{ channels: [{ type: 'slack', url: `https://a:${TOKEN}@example.com` }] }, 'no user name'],
  [{ channels: [{ type: 'slack', url: `https://example.com/${TOKEN}`, secret: TOKEN }] }, 'take none'],
  [{ channels: [`https://a.cn/${TOKEN}`] }, 'a map of keys'],
  [`https://a.cn/${TOKEN}`, 'a map of keys'],
  [{ channels: [{ type: 'slack', ulr: `https://a.cn/${TOKEN}` }] }, 'ulr'],
])('wrong settings are explained without the address: %j', (alerts, words) => {
  const { settings, problems } = checkSettings('skillyard.yaml', Buffer.from(stringify({ alerts })));
  expect(settings).toBeUndefined();
  expect(JSON.stringify(problems)).toContain(words);
  expect(JSON.stringify(problems)).not.toContain(TOKEN);
});
