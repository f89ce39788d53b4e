import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { until } from '../../support/until.js';
import { CHANNEL, openScene } from './scene.js';

/**
 * The checks that every platform passes, in every mode, against a real `serve`.
 *
 * A driver is a platform's mock together with its people. It imports nothing from vitest, since one lives across many
 * tests and the benchmark uses one too. It enforces the platform's documented limits, as the platform would.
 *
 * @typedef {object} Driver
 * @property {'slack' | 'teams' | 'feishu' | 'dingtalk'} platform
 * @property {object} settings What goes under `chat.PLATFORM`: credentials, mode and `api_base_url`. The suite adds
 *   `users`, `default_role`, `ask`, `replies` and `approval_channel`.
 * @property {{ webhook: boolean, lateReplies: boolean, privateReplies: boolean, buttons: boolean }} can
 * @property {(serverUrl: string) => Promise<void>} attach Called after each start of a server, and each change of
 *   its platform's settings. In a socket mode it waits for the new connection.
 * @property {(typed: { user: string, text: string, freeText?: true }) => Message} compose A new message with an id and a reply address of
 *   its own. `text` is a command without its slash, such as `echo hello`; the driver dresses it as the platform would.
 *   With `freeText` it is no command, and is sent with no slash before it.
 * @property {(click: { user: string, post: Post, decision: 'approve' | 'reject' }) => Message} [click] With `buttons`.
 * @property {(message: Message, fault?: 'forged' | 'stale') => Promise<{ accepted: boolean }>} send Delivers it, and
 *   resolves on the acknowledgement. Sending a message again is a redelivery; if its `text` was changed meanwhile, the
 *   new text goes under the old id. Faults are asked only of a `webhook`: a wrong signature, or a right one long ago.
 * @property {(message: Message) => Post[]} replies All that its sender has been shown for it so far, in order, with what
 *   came in acknowledgements.
 * @property {(channel: string) => Post[]} [posts] With `buttons`: what was posted to that channel unasked.
 * @property {(message: Message, count: number) => void} [failReplies] With `lateReplies`: the next `count` tries to reply
 *   to it get the platform's passing failure, such as a 429 that asks for a second's wait, or a 500.
 * @property {string[]} violations Each limit that the server broke, such as size or number of posts. Deadlines are
 *   left to the benchmark.
 * @property {() => Promise<void>} close
 *
 * @typedef {object} Message Whatever else the driver needs, and:
 * @property {string} text
 * @property {string} [secret] The part of its reply address that must reach no log, skill or database file.
 *
 * @typedef {object} Post
 * @property {string} text As a person would read it, with the platform's escapes undone.
 * @property {boolean} private Only the sender sees it.
 * @property {boolean} notifies It would mention or notify someone.
 * @property {boolean} [buttons]
 */

/**
 * Declares the suite. Drivers of different platforms that are passed together share one project and its restarts, which
 * is much quicker: `chatSuite('The webhooks', startSlack, startTeams)`.
 *
 * @param {string} title
 * @param {...(() => Promise<Driver>)} starters
 */
export function chatSuite(title, ...starters) {
  describe(title, () => {
    let scene;
    beforeAll(async () => {
      scene = await openScene(starters);
    });
    afterAll(() => scene?.close());
    afterEach(() => expect(scene.chats.flatMap((chat) => chat.newViolations())).toEqual([]));

    /** Runs the check on every platform that has the ability, side by side. */
    const check = (name, work, ability) =>
      test(name, async ({ skip }) => {
        const chats = scene.chats.filter(({ driver }) => !ability || driver.can[ability]);
        if (chats.length === 0) skip();
        await scene.onEach(work, chats);
      });

    check('runs a command as the mapped caller, and replies in private where it can', async (chat) => {
      const reply = await chat.answerTo(await chat.type('who', 'ann'), /userId/);
      expect(JSON.parse(reply.text)).toEqual({
        userId: 'ann@example.com',
        roles: ['member'],
        door: 'chat',
        tenant: 'acme',
        chat: { platform: chat.driver.platform, user: 'ann', channel: expect.any(String) },
      });
      if (chat.driver.can.privateReplies) expect(reply.private).toBe(true);
    });

    check('gives an unlisted person the default role and an id of their own', async (chat) => {
      const reply = await chat.answerTo(await chat.type('who', 'operator'), /userId/);
      expect(JSON.parse(reply.text)).toMatchObject({
        userId: `chat:${chat.driver.platform}:operator`,
        roles: ['member'],
      });
      await chat.answerTo(await chat.type('payroll all'), /command|model/i);
      expect(scene.ledger.count('all')).toBe(0);
    });

    check('answers help and a usage error', async (chat) => {
      const help = await chat.answerTo(await chat.type('help'), /echo/);
      expect(help.text).not.toContain('payroll');
      await chat.answerTo(await chat.type('note'), /text/);
    });

    check(
      'runs nothing for a forged or a stale request',
      async (chat) => {
        const marks = { forged: chat.mark(), stale: chat.mark() };
        for (const [fault, mark] of Object.entries(marks)) {
          const message = chat.driver.compose({ user: 'ann', text: `note ${mark}` });
          expect(await chat.driver.send(message, fault), fault).toMatchObject({ accepted: false });
        }
        await chat.settle();
        expect(Object.values(marks).map(scene.ledger.count)).toEqual([0, 0]);
      },
      'webhook',
    );

    check('runs a replayed message once, even if it was edited meanwhile', async (chat) => {
      const [mark, edited] = [chat.mark(), chat.mark()];
      const message = chat.compose(`note ${mark}`);
      await Promise.all([chat.send(message), chat.send(message)]);
      await chat.answerTo(message, `noted ${mark}`);
      await chat.send(message);
      message.text = message.text.replace(mark, edited);
      await chat.send(message);
      await chat.settle();
      expect([mark, edited].map(scene.ledger.count)).toEqual([1, 0]);
      expect(chat.repliesWith(message, 'noted').length).toBeLessThanOrEqual(1);
    });

    check('acknowledges a slow command first, and gives its status and its result later', async (chat) => {
      const mark = chat.mark();
      const message = await chat.type(`slow ${mark}`);
      const { callId } = await until(() => scene.ledger.find(mark));
      await chat.answerTo(await chat.type(`status ${callId}`, message.sender), /still running/);
      scene.ledger.release(mark);
      await chat.answerTo(message, `waited ${mark}`);
      await chat.answerTo(await chat.type(`status ${callId}`, message.sender), `waited ${mark}`);
      await chat.answerTo(await chat.type(`status ${callId}`), /There is no call|names nothing/);
    });

    check(
      'tries a reply again after a passing failure',
      async (chat) => {
        const mark = chat.mark();
        const message = await chat.type(`slow ${mark}`);
        chat.driver.failReplies(message, 1);
        scene.ledger.release(mark);
        await chat.answerTo(message, `waited ${mark}`);
      },
      'lateReplies',
    );

    check("shows a skill's output as text that notifies nobody", async (chat) => {
      const reply = await chat.answerTo(await chat.type('shout'), /the end/);
      expect(reply.notifies).toBe(false);
    });

    check('cuts a long result visibly', async (chat) => {
      const reply = await chat.answerTo(await chat.type('long'), /\[Cut at the size limit/);
      expect(reply.text.length).toBeGreaterThan(500);
      expect(reply.text.isWellFormed()).toBe(true);
    });

    check('gives free text to the model, as that caller and with no side effect', async (chat) => {
      await chat.answerTo(await chat.ask('tell me who I am', 'ann'), /The model saw.*ann@example\.com/s);
      const mark = chat.mark();
      await chat.answerTo(await chat.ask(`please write down ${mark}`), /was not run/);
      expect(scene.ledger.count(mark)).toBe(0);
    });

    check('tells the requester of a wait for approval, and of its result', async (chat) => {
      const { message, mark, callId } = await chat.requestRefund();
      expect(scene.ledger.count(mark)).toBe(0);
      await scene.approveOverHttp(callId);
      await chat.answerTo(message, `noted ${mark}`);
    });

    check(
      'lets an approver decide by button, but never on their own call',
      async (chat) => {
        const { driver } = chat;
        const cardOf = ({ mark }) => until(() => driver.posts(CHANNEL).find(({ text }) => text.includes(mark)));
        const press = async (user, post, decision, expected) =>
          chat.answerTo(await chat.send(driver.click({ user, post, decision })), expected);
        const [first, second] = [await chat.requestRefund('bob'), await chat.requestRefund()];
        const card = await cardOf(first);
        expect(card).toMatchObject({ buttons: true, notifies: false });

        await press('ann', card, 'approve', /waits for your approval/);
        await press('bob', card, 'approve', /its own call/);
        expect(scene.ledger.count(first.mark)).toBe(0);
        const outcome = await press('eve', card, 'approve', /eve approved .* succeeded/);
        expect(outcome.text).not.toContain('noted');
        await chat.answerTo(first.message, `noted ${first.mark}`);
        await press('eve', card, 'approve', /may have been decided/);

        await press('eve', await cardOf(second), 'reject', /eve rejected/);
        await chat.answerTo(second.message, /rejected this call/);
        expect([first, second].map(({ mark }) => scene.ledger.count(mark))).toEqual([1, 0]);
      },
      'buttons',
    );

    test('follows its settings: refuses an unlisted person with no default role, and replies in public', async () => {
      const earlier = await scene.onEach(async (chat) => {
        const mark = chat.mark();
        await chat.answerTo(await chat.type(`note ${mark}`, 'ann'), `noted ${mark}`);
        return scene.ledger.find(mark).callId;
      });
      await scene.changeSettings({ default_role: undefined, replies: 'public' });
      await scene.onEach(async (chat, index) => {
        // Only in Teams was the earlier answer public too.
        const shown = chat.driver.platform === 'teams' ? /noted/ : /names nothing/;
        await chat.answerTo(await chat.type(`status ${earlier[index]}`, 'ann'), shown);
        const mark = chat.mark();
        await chat.answerTo(await chat.type(`note ${mark}`, 'stranger'), /no role here.*stranger/);
        const reply = await chat.answerTo(await chat.type('echo aloud', 'ann'), 'aloud');
        if (chat.driver.can.privateReplies) expect(reply.private).toBe(false);
        expect(scene.ledger.count(mark)).toBe(0);
      });
      await scene.changeSettings({});
    });

    test('delivers once after SIGKILL, by one of two servers, and runs no redelivery', async () => {
      const sent = await scene.onEach(async (chat) => {
        const [noted, slow] = [chat.mark(), chat.mark()];
        const [done, running] = [await chat.type(`note ${noted}`), await chat.type(`slow ${slow}`)];
        await chat.answerTo(done, `noted ${noted}`);
        await until(() => scene.ledger.find(slow));
        return { noted, slow, done, running };
      });
      await scene.killServer();
      const servers = [await scene.startServer(), await scene.startServer()];
      await scene.onEach(async (chat, index) => {
        const { noted, slow, done, running } = sent[index];
        await chat.send(done);
        scene.ledger.release(slow);
        await chat.answerTo(running, `waited ${slow}`);
        await chat.settle();
        expect(scene.ledger.count(noted)).toBe(1);
      });
      expect(await Promise.all(servers.map((server) => server.stop('SIGTERM')))).toEqual([0, 0]);
      await scene.onEach((chat, index) => {
        expect(chat.repliesWith(sent[index].running, 'waited')).toHaveLength(chat.driver.can.lateReplies ? 1 : 0);
      });
    });

    test('keeps reply addresses out of the log and the database', ({ skip }) => {
      const secrets = scene.chats.flatMap(({ messages }) => messages.flatMap(({ secret }) => secret ?? []));
      if (secrets.length === 0) skip();
      const kept = scene.everythingWritten();
      expect(kept).toContain('chat_inbox');
      expect(secrets.filter((secret) => kept.includes(secret))).toEqual([]);
    });
  });
}
