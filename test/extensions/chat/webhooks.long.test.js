import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { startServer } from '../../support/cli.js';
import { makeProject } from '../../support/project.js';
import { until } from '../../support/until.js';
import { startDingtalkWebhook } from './dingtalk-driver.js';
import { APP, signed, startDingTalk } from './dingtalk-mock.js';
import { startFeishuWebhook } from './feishu-driver.js';
import { startSlack } from './slack-mock.js';
import { chatSuite } from './suite.js';
import { startTeams } from './teams-mock.js';

chatSuite('The webhooks', startSlack, startTeams, startFeishuWebhook, startDingtalkWebhook);

test("a copied DingTalk signature vouches for no other body, even after a restart or a picture's", async () => {
  const mock = await startDingTalk();
  onTestFinished(() => mock.close());
  const dingtalk = { ...APP, mode: 'webhook', api_base_url: mock.url };
  const dir = makeProject({ 'skillyard.yaml': stringify({ chat: { dingtalk } }) });
  const statusOf = async ({ url }, request) =>
    (await fetch(`${url}/chat/dingtalk`, { method: 'POST', ...request })).status;

  const first = await startServer(dir);
  const at = Date.now();
  const text = signed(mock.message({ text: '/help', at }));
  const picture = signed({ ...mock.message({ text: '', at: at + 1 }), msgtype: 'picture', text: undefined });
  expect([await statusOf(first, text), await statusOf(first, picture)]).toEqual([200, 200]);
  await until(() => mock.sent.length > 0);
  first.child.kill('SIGKILL');
  await first.exited;

  const second = await startServer(dir);
  const body = JSON.stringify(mock.message({ text: '/help', user: 'boss' }));
  for (const { headers } of [text, picture]) expect(await statusOf(second, { headers, body })).toBe(401);
  expect(await statusOf(second, text)).toBe(200);
});
