import { expect, onTestFinished, test } from 'vitest';
import { chatProject, ROLES, startChatLedger } from '../extensions/chat/project.js';
import { startSlack } from '../extensions/chat/slack-mock.js';
import { until } from '../support/until.js';
import { startCluster } from './support/cluster.js';

const COMMANDS = 20;

test('commands that reach two servers run once, and are answered once after one server is killed', async () => {
  const [ledger, slack] = await Promise.all([startChatLedger(), startSlack({ botToken: false })]);
  for (const part of [ledger, slack]) onTestFinished(() => part.close());
  const cluster = await startCluster({
    files: chatProject(ledger),
    settings: { roles: ROLES, chat: { slack: { ...slack.settings, default_role: 'member' } } },
  });
  const [first, second] = await Promise.all([cluster.serve(), cluster.serve(), cluster.worker()]);
  const sendTo = (server, message) => {
    void slack.attach(server.url);
    return slack.send(message);
  };
  const many = (command) =>
    Array.from({ length: COMMANDS }, (_, n) => slack.compose({ user: `U${n}`, text: `${command} ${command}${n}` }));
  const answers = (messages) =>
    messages.map((message) => slack.replies(message).filter(({ text }) => /^(noted|waited)/.test(text)).length);
  const once = Array(COMMANDS).fill(1);

  const notes = many('note');
  await Promise.all(notes.flatMap((message) => [sendTo(first, message), sendTo(second, message)]));
  await until(() => !answers(notes).includes(0));
  const isSettled = async () =>
    (await cluster.query('SELECT id FROM chat_inbox WHERE done = 0 UNION SELECT id FROM chat_outbox')).length === 0;
  await until(isSettled);

  const slow = many('slow');
  await Promise.all(slow.map((message) => sendTo(first, message)));
  await first.kill();
  for (let n = 0; n < COMMANDS; n++) ledger.release(`slow${n}`);
  await until(isSettled);

  expect([answers(notes), answers(slow)]).toEqual([once, once]);
  expect(notes.map((_, n) => ledger.count(`note${n}`))).toEqual(once);
});
