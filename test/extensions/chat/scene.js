// One project, its servers and its platforms, which last for a whole suite.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, vi } from 'vitest';
import { stringify } from 'yaml';
import { databasePath } from '../../../src/store/open-database.js';
import { ADMIN_TOKEN } from '../../support/cli.js';
import { CLI, writeFiles } from '../../support/project.js';
import { until } from '../../support/until.js';
import { chatProject, ROLES, startChatLedger, startChatModel } from './project.js';

export const CHANNEL = 'oc_approvals';

const USERS = {
  ann: { user: 'ann@example.com', roles: ['member'], tenant: 'acme' },
  bob: { roles: ['approver'] },
  eve: { user: 'eve', roles: ['approver'] },
};

export async function openScene(starters) {
  const [ledger, model, ...drivers] = await Promise.all(
    [startChatLedger, startChatModel, ...starters].map((start) => start()),
  );
  const dir = mkdtempSync(join(tmpdir(), 'skillyard-test-'));
  const stateDir = join(dir, '.skillyard');
  const servers = [];

  function writeSettings(change) {
    const platforms = drivers.map(({ platform, settings, can }) => [
      platform,
      {
        ...settings,
        users: USERS,
        default_role: 'member',
        ask: true,
        quick_ms: 200,
        ...(can.buttons && { approval_channel: CHANNEL }),
        ...change,
      },
    ]);
    const settings = { roles: ROLES, llm: { base_url: model.url, model: 'any' }, chat: Object.fromEntries(platforms) };
    writeFiles(dir, { draft: stringify(settings, { aliasDuplicateObjects: false }) });
    renameSync(join(dir, 'draft'), join(dir, 'skillyard.yaml'));
  }

  const scene = {
    ledger,
    chats: drivers.map((driver) => chatOn(driver)),
    onEach: (work, chats = scene.chats) =>
      Promise.all(
        chats.map(async (chat, index) => {
          try {
            return await work(chat, index);
          } catch (error) {
            error.message = `On ${chat.driver.platform}: ${error.message}\n${servers.at(-1).log.slice(-1500)}`;
            throw error;
          }
        }),
      ),
    async startServer() {
      const server = serve(dir);
      servers.push(server);
      server.url = await server.listening;
      await Promise.all(drivers.map((driver) => driver.attach(server.url)));
      return server;
    },
    /** Also lets the dead server's lease run out, in place of a wait of ten seconds. */
    async killServer() {
      await servers.at(-1).stop('SIGKILL');
      const db = new DatabaseSync(databasePath(stateDir));
      db.exec('UPDATE leases SET expires_at = 0');
      db.close();
    },
    async changeSettings(change) {
      const reloads = () => servers.at(-1).log.split('Reloaded skillyard.yaml').length;
      const before = reloads();
      writeSettings(change);
      await until(() => reloads() > before);
      await Promise.all(drivers.map((driver) => driver.attach(servers.at(-1).url)));
    },
    async approveOverHttp(callId) {
      const request = { method: 'POST', headers: { authorization: `Bearer ${ADMIN_TOKEN}` } };
      expect((await fetch(`${servers.at(-1).url}/v1/calls/${callId}/approve`, request)).status).toBe(200);
    },
    everythingWritten() {
      const files = readdirSync(stateDir, { withFileTypes: true }).filter((entry) => entry.isFile());
      const contents = files.map(({ name }) => readFileSync(join(stateDir, name), 'latin1'));
      return [...contents, ...servers.map(({ log }) => log)].join('\n');
    },
    async close() {
      await Promise.all(servers.map((server) => server.stop('SIGKILL')));
      await Promise.all([ledger, model, ...drivers].map((part) => part.close()));
      rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    },
  };
  writeFiles(dir, chatProject(ledger));
  writeSettings({});
  await scene.startServer().catch(async (error) => {
    await scene.close();
    throw error;
  });
  return scene;
}

function serve(dir) {
  const env = { ...process.env, SKILLYARD_ADMIN_TOKEN: ADMIN_TOKEN };
  const child = spawn(process.execPath, [CLI, 'serve', '--port', '0', '--dir', dir], { env });
  const exited = once(child, 'close').then(([status]) => status);
  const server = { log: '', stop: (signal) => (child.kill(signal), exited) };
  server.listening = new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        const url = /listening on (http:\/\/[^\s"]+)/.exec((server.log += text))?.[1];
        if (url) resolve(url);
      });
    }
    void exited.then(() => reject(new Error(`serve ended: ${server.log}`)));
  });
  return server;
}

/** What people do on one platform. Each message has a sender of its own unless told, as platforms limit posts to one. */
function chatOn(driver) {
  let count = 0;
  let reported = 0;
  const chat = {
    driver,
    messages: [],
    newViolations: () => driver.violations.slice(reported, (reported = driver.violations.length)),
    mark: () => `${driver.platform}${++count}x`,
    compose(text, user = `person${++count}`, more = {}) {
      const message = Object.assign(driver.compose({ user, text, ...more }), { sender: user });
      chat.messages.push(message);
      return message;
    },
    async send(message) {
      expect(await driver.send(message)).toMatchObject({ accepted: true });
      return message;
    },
    type: (text, user) => chat.send(chat.compose(text, user)),
    ask: (text, user) => chat.send(chat.compose(text, user, { freeText: true })),
    repliesWith: (message, expected) => driver.replies(message).filter(({ text }) => text.match(expected)),
    /** Where no reply can come late, the person asks with `status`, as the acknowledgement told them to. */
    answerTo: (message, expected) =>
      vi.waitFor(
        async () => {
          let replies = driver.replies(message);
          const id = /status ([\da-f]{32})/.exec(replies.map(({ text }) => text).join())?.[1];
          if (id && !driver.can.lateReplies)
            replies = [...replies, ...driver.replies(await chat.type(`status ${id}`, message.sender))];
          const reply = replies.find(({ text }) => text.match(expected));
          if (reply) return reply;
          throw new Error(`No reply matches ${expected}: ${JSON.stringify(replies).slice(0, 1000)}`);
        },
        { timeout: 30_000, interval: driver.can.lateReplies ? 10 : 100 },
      ),
    /** Once a later command has been answered, an earlier one that was going to run has done so. */
    async settle() {
      const mark = chat.mark();
      await chat.answerTo(await chat.type(`note ${mark}`), `noted ${mark}`);
    },
    async requestRefund(user) {
      const mark = chat.mark();
      const message = await chat.type(`refund ${mark}`, user);
      const { text } = await chat.answerTo(message, /waits for approval/);
      // In chat, a repeat would be a second call.
      expect(text).not.toContain('again');
      return { message, mark, callId: /[\da-f]{32}/.exec(text)[0] };
    },
  };
  return chat;
}
