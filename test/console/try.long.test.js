import { exec } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { ECHO, ROOT, skill, writeFiles } from '../support/project.js';
import { OPERATOR } from '../support/runtime.js';
import { CAN_BROWSE, confirm, doubleClick, goTo, loseReply, openScene, press, sees } from './scene.js';

const FILE = { type: 'string', format: 'file' };
const object = (properties, required = []) => ({ type: 'object', properties, required });
const optional = (schema) => ({ anyOf: [schema, { type: 'null' }], default: null });

const BIND = `module.exports = async ({ pages = [], cover, parts = [], note }, { files }) => {
  const texts = [];
  for (const ref of [...pages, cover?.art, ...parts.map((part) => part.scan)].filter(Boolean))
    texts.push((await files.describe(ref)).name + '=' + (await files.open(ref).toArray()).join(''));
  const book = files.create({ name: '书 1.html', type: 'text/html' });
  await new Promise((resolve) => book.end(texts.join('|'), resolve));
  return { texts, note, made: { book: book.ref } };
};`;
/** Runs for as long as the test keeps the file that `until` names. */
const HELD = `module.exports = async (input, { files }) => {
  while (input.until && (await files.describe(input.until).catch(() => false)))
    await new Promise((resolve) => setTimeout(resolve, 20));
  return input;
};`;

const FILES = {
  'skillyard.yaml': stringify({
    roles: { member: { allow: ['*'] }, lead: { allow: [], approve: ['*'] } },
    call_log: { payloads: true },
  }),
  ...skill('bind', BIND, {
    side_effect: false,
    input_schema: {
      ...object({
        pages: optional({ type: 'array', items: FILE }),
        cover: object({ art: FILE }),
        parts: { type: 'array', items: { $ref: '#/$defs/Part' } },
        note: { type: 'string' },
      }),
      $defs: { Part: object({ scan: FILE }, ['scan']) },
    },
  }),
  ...skill('form', ECHO, {
    side_effect: false,
    input_schema: object({
      count: { type: 'integer' },
      price: optional({ type: 'number' }),
      memo: optional({ type: 'string' }),
      title: { type: ['string', 'null'] },
      code: { anyOf: [{ type: 'string' }, { type: 'integer' }] },
      anything: {},
      size: optional({ enum: ['small', 'large'] }),
    }),
  }),
  ...skill('login', ECHO, { input_schema: object({ password: { type: 'string', format: 'password' } }) }),
  ...skill('transfer', ECHO, { input_schema: object({ to: { type: 'string' } }) }),
  ...skill('refund', HELD, { approval_required: true }),
  ...skill('edited', ECHO, { approval_required: true }),
};
const USERS = { root: ['admin'], clerk: ['member'], other: ['member'], lead: ['lead'] };

describe.skipIf(!CAN_BROWSE)('trying and approving calls in Chromium', () => {
  let scene;
  beforeAll(async () => void (scene = await openScene(FILES, USERS)));
  afterAll(() => scene?.close());
  const ask = (id, input = {}) => scene.runtime.call({ skill: id, input, caller: OPERATOR });
  const transfers = async () =>
    (await scene.runtime.calls.list(OPERATOR, { skill: 'transfer' })).items.filter((call) => !call.replayed).length;

  test('files go up from any depth and come down, and both copied lines run', async () => {
    const page = await scene.visit('root', 'skills/bind/try');
    const note = `it's "$HOME" \`id\` !x`;
    await page.getByLabel('pages').setInputFiles([file("a'1.txt"), file('b.txt'), file('c.txt')]);
    await sees(page, /^c\.txt \d/);
    await press(page.locator('.file-row', { hasText: 'b.txt' }), 'Leave it out');
    await page.getByLabel('cover.art').setInputFiles(file('art.txt'));
    await press(page, 'Add to parts');
    await page.getByLabel('parts[0].scan').setInputFiles(file('scan.txt'));
    await page.getByLabel(/^note/).fill(note);
    await page.getByRole('figure', { name: 'CLI' }).waitFor();
    await press(page, 'Run');
    const texts = ["a'1.txt", 'c.txt', 'art.txt', 'scan.txt'].map((name) => `${name}=in ${name}`);
    expect(await outputOf(page)).toMatchObject({ texts, note });

    const download = async () => {
      const [saved] = await Promise.all([page.waitForEvent('download'), press(page, 'Download')]);
      return [saved.suggestedFilename(), readFileSync(await saved.path(), 'utf8')];
    };
    expect(await download()).toEqual(['书 1.html', texts.join('|')]);

    const paste = async (name) => {
      const line = await page.getByRole('figure', { name }).locator('pre').textContent();
      const env = { ...process.env, SKILLYARD_TOKEN: scene.tokens.root, no_proxy: '*', npm_config_offline: 'true' };
      return JSON.parse((await promisify(exec)(line, { cwd: ROOT, env })).stdout);
    };
    const pasted = await Promise.all([paste('curl'), paste('CLI')]);
    expect(pasted).toMatchObject([{ output: { texts, note } }, { texts, note }]);

    await page.getByRole('link', { name: 'Open the trace' }).click();
    await sees(page, 'Waterfall');
    expect(await download()).toEqual(['书 1.html', texts.join('|')]);

    const headers = { authorization: `Bearer ${scene.tokens.clerk}` };
    expect(await (await fetch(`${scene.url}/v1/catalog`, { headers })).text()).not.toContain(scene.dir);
  }, 120_000);

  test('Run refuses while a file is on its way, and after its upload has failed', async () => {
    const page = await scene.visit('clerk', 'skills/bind/try');
    const upload = new Promise((resolve) => void page.route('**/v1/files?*', resolve, { times: 1 }));
    await page.getByLabel('pages').setInputFiles(file('late.txt'));
    await press(page, 'Run');
    await sees(page.getByRole('alert'), 'a file is not uploaded yet');
    await (await upload).abort('connectionreset');
    await sees(page, 'The upload broke off.');
    await press(page, 'Run');
    await sees(page, 'Nothing has run yet');
    await page.getByLabel('pages').setInputFiles(file('late.txt'));
    await sees(page, /^late\.txt \d/);
    await press(page, 'Run');
    expect((await outputOf(page)).texts).toEqual(['late.txt=in late.txt']);
  });

  test('a double click, a lost reply and a reload each leave one transfer', async () => {
    const page = await scene.visit('clerk', 'skills/transfer/try');
    await doubleClick(page.getByRole('button', { name: 'Run' }));
    await sees(page, 'Succeeded');
    expect(await transfers()).toBe(1);

    await page.getByLabel(/^to/).fill('lost');
    await loseReply(page, '**/stream');
    await press(page, 'Run');
    await sees(page, 'Nothing ran twice.');
    expect([await outputOf(page), await transfers()]).toEqual([{ to: 'lost' }, 2]);

    await page.getByLabel(/^to/).fill('reloaded');
    const sent = new Promise(
      (resolve) => void page.route('**/stream', (route) => resolve(route.fetch()), { times: 1 }),
    );
    await press(page, 'Run');
    await sent;
    await page.reload();
    await sees(page, 'It may have taken effect.');
    await press(page, 'Get its outcome');
    expect([await outputOf(page), await transfers()]).toEqual([{ to: 'reloaded' }, 3]);

    await page.getByLabel(/^to/).fill('reloaded');
    await press(page, 'Run');
    await expect.poll(transfers, { timeout: 20_000 }).toBe(4);
  });

  test('numbers and optional text are read as people type them', async () => {
    const page = await scene.visit('clerk', 'skills/form/try');
    const refusals = [
      ['count', '12 apples', 'count must be a whole number'],
      ['count', '2.5', 'count must be a whole number'],
      ['count', '9007199254740993', 'would be rounded'],
      ['price', '1,500', 'Write 1500 or 1.500'],
      ['price', '$5', 'price must be a number'],
    ];
    for (const [name, text, message] of refusals) {
      await fill(page, { [name]: text });
      await press(page, 'Run');
      await sees(page.getByRole('alert'), message);
      await fill(page, { [name]: '' });
    }
    const texts = { memo: 'plain text', title: '42', code: '007', anything: 'a word' };
    await fill(page, { ...texts, count: ' 1,500 ', price: '１,２３４.５' });
    await page.getByLabel(/^size/).selectOption('large');
    await press(page, 'JSON');
    await press(page, 'Form');
    await press(page, 'Run');
    expect(await outputOf(page)).toEqual({ ...texts, count: 1500, price: 1234.5, size: 'large' });
  });

  test('the input outlasts Back and a refused token, for its own user alone, and a password is never kept', async () => {
    const page = await scene.visit('clerk', 'skills/form/try');
    const memo = () => page.getByLabel(/^memo/).inputValue();
    const signInAgain = async (user) => {
      await page.evaluate(() => sessionStorage.setItem('skillyard.token', 'expired'));
      await page.reload();
      await page.locator('input:focus').fill(scene.tokens[user]);
      await page.keyboard.press('Enter');
    };
    await fill(page, { memo: 'half done' });
    await goTo(page, 'skills/login/try');
    await fill(page, { password: 'open sesame' });
    await press(page, 'Run');
    await sees(page, 'Succeeded');
    expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain('sesame');
    await page.goBack();
    expect(await memo()).toBe('half done');
    await signInAgain('other');
    expect(await memo()).toBe('');
    await signInAgain('clerk');
    expect(await memo()).toBe('half done');
    await press(page, 'Sign out');
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
  });

  test('an approval shows every field, and cannot be cancelled while its call runs', async () => {
    const { ref } = await scene.runtime.files.store(OPERATOR, { name: 'hold' }, Buffer.from('x'));
    await ask('refund', { order: { essay: 'word '.repeat(5000), payee: 'the last field' }, until: ref });
    const page = await scene.visit('lead', 'approvals', { viewport: { width: 360, height: 700 } });
    await press(page, 'Approve and run');
    const dialog = page.getByRole('dialog');
    const { y, height } = await dialog.getByText('the last field').boundingBox();
    expect(y + height).toBeLessThan(700);
    await press(dialog, 'Approve and run');
    await dialog.getByRole('button', { name: 'Cancel', disabled: true }).waitFor();
    await page.keyboard.press('Escape');
    await page.keyboard.press('Escape');
    expect(await dialog.isVisible()).toBe(true);
    await scene.runtime.files.remove(OPERATOR, ref);
    await sees(page, 'You approved the call of refund, and it ran.');
  });

  test('an approver learns what came of a lost reply, a rejection and an edit', async () => {
    const page = await scene.visit('lead', 'approvals');
    const waiting = async (to) => {
      const { call_id } = await ask('refund', { to });
      await page.reload();
      return call_id;
    };
    const approved = await waiting('approved');
    await loseReply(page, '**/approve');
    await confirm(page, 'Approve and run');
    await sees(page, 'You approved the call of refund, and it ran.');
    const lookUp = async (user) => {
      const headers = { authorization: `Bearer ${scene.tokens[user]}` };
      return (await fetch(`${scene.url}/v1/approvals/${approved}`, { headers })).json();
    };
    expect(await lookUp('lead')).not.toHaveProperty('result');
    expect((await lookUp('other')).error.code).toBe('NOT_FOUND');

    await waiting('rejected');
    await loseReply(page, '**/reject');
    await confirm(page, 'Reject');
    await sees(page, 'You rejected the call of refund. Nothing ran.');
    expect(await page.locator('main .bad').count()).toBe(0);

    const overtaken = await waiting('overtaken');
    await loseReply(page, '**/approve');
    await confirm(page, 'Approve and run', async (dialog) => {
      await dialog.waitFor();
      await scene.runtime.approvals.reject(OPERATOR, overtaken);
    });
    await sees(page, 'Your decision did not count');

    await ask('edited');
    const changed = async () => (await scene.runtime.approvals.list(OPERATOR))[0].changed;
    expect(await changed()).toBeUndefined();
    writeFiles(scene.dir, skill('edited', ECHO, { approval_required: true, description: 'Now it differs.' }));
    await expect.poll(changed, { timeout: 20_000 }).toBe(true);
    await page.reload();
    await sees(page, 'approving it would run nothing');
    await confirm(page, 'Approve and run');
    await sees(page, 'Nothing ran: edited, or a skill that it uses, has changed');
  });

  test('a caller is told why they may not approve, and gets the outcome once someone has', async () => {
    const page = await scene.visit('clerk', 'skills/refund/try');
    await press(page, 'Run');
    await sees(page, 'Nobody may approve their own call');
    await goTo(page, 'approvals');
    await sees(page, 'one of your roles (member)');
    await sees(page, 'Your call of refund waits.');
    const [{ call_id }] = await scene.runtime.approvals.list(OPERATOR);
    await scene.runtime.approvals.approve(OPERATOR, call_id);
    await page.goBack();
    await press(page, 'Get its outcome');
    await sees(page, 'Succeeded');
    expect(await scene.runtime.approvals.list(OPERATOR)).toEqual([]);
  });
});

function file(name) {
  return { name, mimeType: 'text/plain', buffer: Buffer.from(`in ${name}`) };
}

async function fill(page, texts) {
  for (const [name, text] of Object.entries(texts)) await page.getByLabel(new RegExp(`^${name}`)).fill(text);
}

async function outputOf(page) {
  return JSON.parse(await page.getByRole('figure', { name: 'Output' }).locator('pre').textContent());
}
