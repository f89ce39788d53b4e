// What the processor does whatever the platform. The outlet stands for the far side.

import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { AckLimit } from '../../../src/extensions/chat/ack-limit.js';
import { Acknowledgement } from '../../../src/extensions/chat/acknowledgement.js';
import { cutToFit } from '../../../src/extensions/chat/cut.js';
import {
  deliveryByStatus,
  isPlatformSocket,
  isPlatformUrl,
  postToPlatform,
} from '../../../src/extensions/chat/platforms/platform-request.js';
import { databasePath } from '../../../src/store/open-database.js';
import { startHttpServer } from '../../../src/transports/http/server.js';
import { startMock } from '../../support/mock-server.js';
import { makeProject } from '../../support/project.js';
import { OPERATOR, openProject } from '../../support/runtime.js';
import { checkSettings } from '../../support/settings.js';
import { until } from '../../support/until.js';
import { chatProject, ROLES, startChatLedger } from './project.js';

const SLACK = { signing_secret: 'a signing secret', default_role: 'member' };
const GUID = '6f1c2a9e-0b7d-4c55-9a31-2d8e5f7b4c10';
const DAY_MS = 24 * 3_600_000;

test('the desk keeps to budgets, survives lost notes, and forgets in time', async () => {
  const { runtime, processor, logs, ledger, sql, type, tries, outcomes } = await openProcessor();
  const gaveUp = (reason) => until(() => logs.some(({ message }) => message.includes(`not delivered: ${reason}`)));

  await until(async () => (await type('echo quick', { answersInAck: true })).ack.text === 'quick');

  // One admin, whose replies are private in Slack and public in Teams.
  const aloud = async (text, more) =>
    (await type(text, { platform: 'teams', user: GUID, answersInAck: true, replyTo: undefined, ...more })).ack.text;
  for (const [mark, more] of Object.entries({
    others: {},
    private: { user: 'U0' },
    upstairs: { platform: 'teams', user: GUID, channel: 'C2' },
    here: { platform: 'teams', user: GUID },
  }))
    await type(`note ${mark}`, more);
  await runtime.call({
    skill: 'note',
    input: { text: 'door' },
    caller: { id: 'boss', roles: ['admin'], door: 'http' },
  });
  const idOf = async (mark) => (await until(() => ledger.find(mark))).callId;
  for (const mark of ['others', 'private', 'upstairs', 'door'])
    expect(await aloud(`status ${await idOf(mark)}`), mark).toMatch(/names nothing/);
  await until(async () => (await aloud(`status ${await idOf('here')}`)) === 'noted here');
  expect(await aloud('status')).toBe(`Your latest calls in this channel:\n${await idOf('here')} note: done`);

  outcomes.set('down', () => ({ outcome: 'retry', reason: 'an outage' }));
  await type('help', { name: 'down', route: { maxPosts: 2 } });
  await type('help', { name: 'late', route: { expiresAt: Date.now() - 1 } });
  outcomes.set('strict', ({ text }) => (text === 'rude' ? { outcome: 'refused', reason: 'audit' } : undefined));
  await type('echo rude', { name: 'strict' });
  await Promise.all([gaveUp('an outage'), gaveUp('its time has run out'), until(() => tries('strict').length === 2)]);
  expect([tries('down').length, tries('late').length]).toEqual([2, 0]);
  expect(tries('strict')[1].text).toMatch(/refused the reply about call [\da-f]{32}/);

  // As after a crash between storing a call and noting its id.
  await type('slow lost', { name: 'lost' });
  const { callId } = await until(() => ledger.find('lost'));
  const noted = () => sql(`SELECT id FROM chat_inbox WHERE call_id = '${callId}' AND owner IS NULL`).length === 1;
  await until(noted);
  sql(`UPDATE chat_inbox SET call_id = NULL WHERE call_id = '${callId}'`);
  await until(noted);
  ledger.release('lost');
  await until(() => tries('lost').length > 0);
  expect(ledger.count('lost')).toBe(1);

  sql('ALTER TABLE chat_inbox RENAME COLUMN sealed TO hidden');
  await expect(type('note again', { id: 'again' })).rejects.toMatchObject({ code: 'STORE_UNAVAILABLE' });
  sql('ALTER TABLE chat_inbox RENAME COLUMN hidden TO sealed');
  await type('note again', { id: 'again' });
  await until(() => ledger.find('again'));

  const burst = Array.from({ length: 24 }, () => type('slow burst', { name: 'burst', answersInAck: true }));
  expect(new Set((await Promise.all(burst)).map(({ ack }) => ack.text))).toEqual(new Set(['Working on it…']));
  ledger.release('burst');
  await until(() => tries('burst').length === 24);
  expect(ledger.count('burst')).toBe(24);

  await type('note old', { sentAt: Date.now() - 2 * DAY_MS });
  await type('refund "a\u202eb"');
  await type(`refund ${'x'.repeat(2000)}`);
  await until(() => tries('approvers').length === 2);
  const [short, long] = tries('approvers').sort((a, b) => (a.approval ? -1 : b.approval ? 1 : 0));
  expect(short.text).toContain('"a\\u202eb"');
  expect(long).toEqual({ private: false, text: expect.stringContaining('too long to show') });
  expect(ledger.count('old')).toBe(0);

  await until(() => sql('SELECT id FROM chat_inbox WHERE done = 0').length === 2);
  sql(`UPDATE chat_inbox SET received_at = received_at - ${8 * DAY_MS}`);
  await processor.prune();
  expect(sql('SELECT done FROM chat_inbox').map(({ done }) => done)).toEqual([0, 0]);

  const bound = [];
  for (const body of ['first', 'other', 'first']) bound.push(await processor.bindSignature('signature', body));
  expect(bound).toEqual([true, false, true]);

  const server = await startHttpServer(runtime, { host: '127.0.0.1', port: 0 });
  onTestFinished(() => server.close());
  const token = runtime.access.tokens.create(OPERATOR, { user: 'chat:slack:U1', roles: ['member'] });
  await expect(token).rejects.toThrow(/own callers/);
  const statusOf = async (path, request) => (await fetch(server.url + path, request)).status;
  expect(await statusOf('/chat/slack', { method: 'POST', body: 'x'.repeat(2 ** 20 + 1) })).toBe(413);
  expect(await statusOf('/chat/feishu', { method: 'POST' })).toBe(404);
});

test('acknowledgements stop waiting once they are a crowd', async () => {
  const ackLimit = new AckLimit();
  const acks = Array.from({ length: 16 }, () => new Acknowledgement(performance.now(), DAY_MS, () => 'later'));
  for (const ack of acks.slice(1)) ackLimit.join(ack);
  expect([ackLimit.burstLeftMs, acks[1].remainingMs > 0]).toEqual([0, true]);
  ackLimit.join(acks[0]);
  expect(await Promise.all(acks.map(({ message }) => message))).toEqual(Array(16).fill('later'));
});

test('a cut keeps all that fits, and no half of a character', () => {
  for (let limit = 60; limit < 70; limit++) {
    const fits = ({ text }) => text.length <= limit;
    const { text } = cutToFit({ text: '😀'.repeat(100), private: true }, { fits });
    expect([text.isWellFormed(), limit - text.length < 2, fits({ text })]).toEqual([true, true, true]);
  }
});

test("a reply goes only to the platform's hosts or api_base_url, and follows no redirect", async () => {
  const allowed = { hosts: ['hooks.example.com'], baseUrl: 'http://127.0.0.1:8000/api' };
  const good = ['https://hooks.example.com/a', 'https://HOOKS.example.com:443/a', 'http://127.0.0.1:8000/b'];
  const bad = [
    'http://hooks.example.com/a',
    'https://hooks.example.com:8443/a',
    'https://hooks.example.com.example.org/',
    'https://hooks.example.com@example.org/',
    'http://127.0.0.1:8001/',
    'blob:http://127.0.0.1:8000/a',
    'hooks.example.com',
  ];
  expect([...good, ...bad].filter((url) => isPlatformUrl(url, allowed))).toEqual(good);
  const sockets = ['wss://a.example.com/', 'ws://127.0.0.1:8000/', 'ws://a.example.com/', 'wss://aexample.com/'];
  expect(sockets.filter((url) => isPlatformSocket(url, ['example.com'], allowed.baseUrl))).toEqual(sockets.slice(0, 2));

  const paths = [];
  const { url } = await startMock((request, response) => {
    paths.push(request.url);
    response.writeHead(307, { location: '/elsewhere' }).end('x'.repeat(2 ** 20));
  });
  await expect(postToPlatform(`${url}/a`, { hosts: [] }, { json: {} })).rejects.toThrow(/neither/);
  const reply = await postToPlatform(`${url}/b`, { hosts: [], baseUrl: url }, { json: {} });
  expect([paths, deliveryByStatus(reply).outcome, reply.text.length]).toEqual([['/b'], 'refused', 256 * 1024]);
});

test.each([
  [{ default_role: 'admin' }, /other than admin/],
  [{ default_role: 'membr' }, /no role "membr"/],
  [{ users: { U1: { roles: ['membr'] } } }, /no role "membr"/],
  [{ users: { U1: { user: 'operator', roles: [] } } }, /keeps for itself/],
  [{ api_base_url: 'http://example.com' }, /https/],
  [{ ask: true }, /needs a model/],
])('the settings refuse %j', (keys, expected) => {
  const file = stringify({ roles: ROLES, chat: { slack: { ...SLACK, ...keys } } });
  const { settings, problems } = checkSettings('skillyard.yaml', Buffer.from(file));
  expect([settings, problems[0].message]).toEqual([undefined, expect.stringMatching(expected)]);
});

async function openProcessor() {
  const ledger = await startChatLedger();
  onTestFinished(ledger.close);
  const boss = { user: 'boss', roles: ['admin'] };
  const slack = {
    ...SLACK,
    bot_token: 'xoxb-token',
    approval_channel: 'approvers',
    quick_ms: 2500,
    users: { U0: boss },
  };
  const teams = { security_token: 'dG9rZW4=', users: { [GUID.toUpperCase()]: boss } };
  const dir = makeProject(chatProject(ledger), {
    'skillyard.yaml': stringify({ roles: ROLES, chat: { slack, teams } }),
  });
  const { runtime, logs } = await openProject(dir, { recovers: true });
  const processor = await runtime.chat.open(runtime);
  const db = new DatabaseSync(databasePath(join(dir, '.skillyard')), { timeout: 10_000 });
  onTestFinished(() => db.close());

  const tried = [];
  const outcomes = new Map();
  const outlet = {
    fits: ({ text }) => text.length <= 1000,
    channelAddress: (name) => ({ name }),
    async deliver({ name }, message) {
      tried.push({ name, message });
      return outcomes.get(name)?.(message) ?? { outcome: 'done' };
    },
  };
  for (const platform of ['slack', 'teams']) processor.setOutlet(platform, outlet);
  let count = 0;
  async function type(text, { platform = 'slack', name = 'anyone', route, ...more } = {}) {
    const envelope = { bot: 'app', id: `m${++count}`, user: 'U1', channel: 'C1', answersInAck: false, ...more };
    const replyTo = { address: { name }, ...route };
    return { ack: await processor.receive(platform, { kind: 'command', text, prefix: '/', replyTo, ...envelope }) };
  }
  const tries = (name) => tried.flatMap((one) => (one.name === name ? one.message : []));
  return { runtime, processor, logs, ledger, type, tries, outcomes, sql: (text) => db.prepare(text).all() };
}
