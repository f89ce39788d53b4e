import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { writePackage } from '../../src/authoring/packages/archive.js';
import { digestOfFiles } from '../../src/authoring/packages/contents.js';
import { Cancellation } from '../../src/core/cancellation.js';
import { ECHO, skill } from '../support/project.js';
import { OPERATOR } from '../support/runtime.js';
import { CAN_BROWSE, confirm, goTo, openScene, press, sees } from './scene.js';

const MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script>';
const MARKDOWN = `# Title\n\n${MARKUP}\n\nSome **bold** ${MARKUP} [run](javascript:alert(3)) [site](https://example.com/) ![pixel](https://example.com/p.png)\n`;
const AWKWARD = `it's "$HOME" \`id\` !x \\ 天气\n${MARKUP}`;
const EXAMPLES = [{ input: {}, output: {} }];
const TOOLS = { group: 'tools', side_effect: false };

const GREET = `module.exports = async (input, { logger, progress, signal }) => {
  logger.info('Heard ' + input.text);
  progress(1, 2, 'Halfway');
  if (input.hold) await new Promise((resolve) => signal.addEventListener('abort', resolve));
  return input;
};`;
const GREET_INPUT = {
  type: 'object',
  required: ['text'],
  properties: {
    text: { type: 'string' },
    times: { type: 'integer' },
    hold: { type: 'boolean' },
    style: { type: 'object', properties: { size: { enum: [1, '1'] } } },
    labels: { type: 'array' },
  },
};
const STEPS = [
  { id: 'first', skill: 'greet', input: { text: 'hi' } },
  { id: 'second', skill: 'flaky', after: ['first'], optional: true },
];

const FILES = {
  'skillyard.yaml': stringify({
    roles: { author: { allow: ['group:tools'] }, lead: { allow: ['*'] } },
    market: { submit: ['author'], review: ['lead'], install: ['lead'] },
  }),
  ...skill('greet', GREET, { ...TOOLS, description: `Greets. ${MARKUP}`, input_schema: GREET_INPUT }),
  'skills/greet/SKILL.md': `---\nname: greet\ndescription: Greets.\n---\n${MARKDOWN}`,
  ...skill('flaky', `module.exports = () => { throw new Error('No luck ${MARKUP}'); };`, {
    group: 'tools',
    side_effect: false,
  }),
  'skills/flaky/README.md': MARKDOWN,
  'skills/tour/skill.yaml': stringify({
    id: 'tour',
    description: 'Two steps.',
    group: 'tools',
    steps: STEPS,
    output: {},
  }),
  ...skill('refund', ECHO, { group: 'tools', approval_required: true }),
  ...skill('payroll', 'module.exports = () => new Promise(() => {});', { owner: 'finance-team', timeout_ms: 50 }),
  ...skill('vault', ECHO, { required_secrets: ['API_KEY'] }),
  ...skill('rates', ECHO, { version: '1.0.0', side_effect: false }),
  ...skill('fx', ECHO, { version: '1.0.0', side_effect: false }),
  'skills/fx-next/skill.yaml': stringify({ id: 'fx', version: '2.0.0', description: 'Converts.', side_effect: false }),
  'skills/fx-next/index.js': ECHO,
};
const USERS = { 'platform-team': ['admin'], 'tools-team': ['author'], 'review-team': ['lead'], 'old-team': ['author'] };

describe.skipIf(!CAN_BROWSE)('the console in Chromium', () => {
  let scene;
  beforeAll(async () => void (scene = await openScene(FILES, USERS)));
  afterAll(() => scene?.close());
  const call = (id, input = {}) => scene.runtime.call({ skill: id, input, caller: OPERATOR });

  test('a member finds a skill, reads it, and tries it with live progress but no logs', async () => {
    const page = await scene.visit('tools-team', 'skills', { permissions: ['clipboard-read', 'clipboard-write'] });
    await sees(page, `Greets. ${MARKUP}`);
    expect(await page.locator('td a').allTextContents()).toEqual(['flaky', 'greet', 'refund', 'tour']);
    await page.getByRole('link', { name: 'Marketplace' }).waitFor();
    expect(await page.locator('.side nav a').allTextContents()).toEqual([
      'Overview',
      'Skills',
      'Calls',
      'Marketplace',
      'Secrets',
    ]);
    await page.getByLabel('Search skills').fill('GREETS');
    await sees(page, '1 of 4 skills');
    await page.getByRole('link', { name: 'greet' }).click();
    await expectSafeMarkdown(page);

    await page.getByRole('link', { name: 'Try it' }).click();
    await page.getByLabel(/^text/).fill(AWKWARD);
    await page.getByLabel(/^hold/).selectOption('true');
    await press(page, 'Run');
    // The call cannot end until it is stopped, so this came while it ran.
    await sees(page, 'Halfway');
    await sees(page, "Only admins see a call's logs.");
    expect(await page.getByRole('log').count()).toBe(0);
    await press(page, 'Stop');
    await sees(page, 'You stopped the call.');

    await page.getByLabel(/^hold/).selectOption('');
    await page.getByLabel(/^times/).fill('9007199254740993');
    await press(page, 'Run');
    await sees(page.getByRole('alert'), 'would be rounded');
    await page.getByLabel(/^times/).fill('3');
    await page.getByLabel(/^size/).selectOption('"1"');
    await page.getByLabel(/^labels/).fill('["a"]');
    await page.keyboard.press('Control+Enter');
    const input = { text: AWKWARD, times: 3, style: { size: '1' }, labels: ['a'] };
    expect(JSON.parse(await page.getByRole('figure', { name: 'Output' }).locator('pre').textContent())).toEqual(input);
    expect(await page.locator('main :is(img, script)').count()).toBe(0);

    const copied = async (name) => {
      const figure = page.getByRole('figure', { name });
      await press(figure, 'Copy');
      await sees(figure, 'Copied');
      return page.evaluate(() => navigator.clipboard.readText());
    };
    const curl = await wordsOf(await copied('curl'));
    expect(curl.slice(0, 4)).toEqual([
      'curl',
      `${scene.url}/v1/skills/greet/call`,
      '-H',
      'Authorization: Bearer a-token',
    ]);
    expect(JSON.parse(curl.at(-1))).toEqual({ input });
    expect(await page.getByRole('figure', { name: 'CLI' }).count()).toBe(0);

    await press(page, 'JSON');
    await page.getByLabel('Input as JSON').fill('{"text": "hi", "txet": 1}');
    await press(page, 'Form');
    await sees(page, 'stays as JSON');
    await press(page, 'Run');
    await sees(page, 'INVALID_INPUT');

    expect(page.url()).not.toContain(scene.tokens['tools-team']);
    expect(await page.evaluate(() => [localStorage.length, document.cookie])).toEqual([0, '']);
    await goTo(page, 'tokens');
    await sees(page, 'No such page');
    await press(page, 'Sign out');
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
  });

  test("a skill's README shows as safe Markdown", async () => {
    await expectSafeMarkdown(await scene.visit('tools-team', 'skills/flaky'));
  });

  test('an admin sees live logs, and stops a stored call', async () => {
    const page = await scene.visit('platform-team', 'skills/greet/try');
    await page.getByLabel(/^text/).fill(MARKUP);
    await page.getByLabel(/^hold/).selectOption('true');
    await press(page, 'Run');
    await sees(page.getByRole('log'), `Heard ${MARKUP}`);
    await press(page, 'Stop');

    const { call_id } = await scene.runtime.submit({
      skill: 'greet',
      input: { text: '', hold: true },
      caller: OPERATOR,
    });
    await goTo(page, `calls/${call_id}`);
    await sees(page.getByRole('heading', { level: 1 }), 'Running');
    await confirm(page, 'Stop the call');
    await page.getByRole('button', { name: 'Stop the call' }).waitFor({ state: 'hidden' });
    expect((await scene.runtime.calls.get(OPERATOR, call_id)).error_code).toBe('CANCELLED');

    const cancellation = new Cancellation();
    const input = { text: '', hold: true };
    const held = scene.runtime.call({ skill: 'greet', input, caller: OPERATOR, idempotencyKey: 'held', cancellation });
    const running = async () => (await scene.runtime.calls.list(OPERATOR, { status: 'running' })).items;
    await expect.poll(running, { timeout: 20_000 }).toHaveLength(1);
    await goTo(page, `calls/${(await running())[0].call_id}`);
    await sees(page.getByRole('heading', { level: 1 }), 'Running');
    expect(await page.getByRole('button', { name: 'Stop the call' }).count()).toBe(0);
    cancellation.cancel('cancelled');
    await held;
  });

  test("a workflow's trace is a waterfall, and its failure reaches the overview", async () => {
    const page = await scene.visit('platform-team', 'skills/tour/try');
    await press(page, 'Run');
    await page.getByRole('link', { name: 'Open the trace' }).click();
    await sees(page.locator('.waterfall'), '3 attempts');
    expect(await page.locator('.waterfall .name').allTextContents()).toEqual(['tour', 'greet', 'flaky']);
    const [whole, first, second] = await page
      .locator('.track i')
      .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().toJSON()));
    expect(second.left).toBeGreaterThan(first.left);
    expect(second.width).toBeGreaterThan(10);
    expect(second.right).toBeLessThanOrEqual(whole.right + 10);
    await page.locator('.waterfall').getByRole('link', { name: /flaky/ }).click();
    await sees(page.locator('.notice'), `No luck ${MARKUP}`);

    await goTo(page, 'skills/tour/graph');
    await page.locator('.graph').getByRole('link', { name: /flaky/ }).waitFor();
    await page.getByRole('link', { name: 'Overview' }).click();
    await page.locator('.heat').getByRole('link', { name: 'flaky: 1 failed' }).click();
    await sees(page.locator('.lines'), 'No luck <img');
    expect(await page.locator('.verdict .figure strong').textContent()).toBe('0');
    await page.locator('path.bars.bad').waitFor();
  });

  test('a rules skill and a package are submitted, reviewed and released', async () => {
    const author = await scene.visit('tools-team', 'market/submit');
    await fillInRules(author);
    await submit(author, 'In review');
    expect(await author.getByRole('button', { name: 'Approve and release' }).count()).toBe(0);
    expect((await call('carrier', { weight: 40 })).error.code).toBe('SKILL_NOT_FOUND');

    const reviewer = await scene.visit('review-team', 'market');
    await reviewer.getByRole('link', { name: 'carrier' }).click();
    await sees(reviewer, '+ author');
    await sees(reviewer.locator('.source'), 'minimum: 30');
    await confirm(reviewer, 'Approve and release');
    await sees(reviewer, 'Released to all.');
    expect([(await call('carrier', { weight: 40 })).output, (await call('carrier', { weight: 2 })).output]).toEqual([
      { by: 'freight' },
      { by: 'post' },
    ]);

    const manifest = {
      id: 'rates',
      version: '1.1.0',
      description: 'Gives rates.',
      side_effect: false,
      network_policy: { allowed_hosts: ['rates.example.com'] },
      examples: EXAMPLES,
    };
    await upload(author, manifest, { 'index.js': `${ECHO} // \u202e`, 'README.md': MARKDOWN });

    await goTo(reviewer, author.url().split('#/')[1]);
    await sees(reviewer, '+ rates.example.com');
    await sees(reviewer, 'Quality report');
    await reviewer.getByRole('button', { name: /index\.js/ }).click();
    await sees(reviewer.locator('.source .good'), '// ⟦U+202E⟧');
    await reviewer.getByRole('button', { name: /README\.md/ }).click();
    await sees(reviewer.locator('.source'), MARKUP);
    await confirm(reviewer, 'Approve and release', async (dialog) => {
      await dialog.getByLabel('As a canary beside 1.0.0').check();
      await dialog.getByLabel('Percent').fill('25');
    });
    await reviewer.getByRole('link', { name: 'Open the skill' }).click();
    await sees(reviewer.getByRole('region', { name: '1.1.0' }), '25% of traffic');
    expect(await reviewer.getByRole('button', { name: 'Promote' }).count()).toBe(0);
    await goTo(reviewer, 'market/releases');
    await sees(reviewer.getByRole('row', { name: /carrier/ }), `For the shop. ${MARKUP}`);
  });

  test('YAML is withdrawn and rejected, and a release is granted its secret', async () => {
    const [author, admin] = [await scene.visit('tools-team', 'market'), await scene.visit('platform-team', 'market')];
    const heading = author.getByRole('heading', { level: 1 });
    const paste = async (text) => {
      await goTo(author, 'market/submit');
      await press(author, 'YAML');
      await author.getByLabel('skill.yaml').fill(text);
    };
    const yaml = stringify({ id: 'zone', description: 'Picks a zone.', rules: [{ output: {} }], examples: EXAMPLES });
    await paste(`${yaml}tags: [`);
    await submit(author, 'Submit a skill');
    await sees(author.getByRole('alert'), 'skill.yaml');
    await paste(`\ufeff${yaml}`);
    await submit(author, 'In review');
    await confirm(author, 'Withdraw');
    await sees(heading, 'Withdrawn');

    await paste(yaml);
    await submit(author, 'In review');
    await goTo(admin, author.url().split('#/')[1]);
    await confirm(admin, 'Reject', (dialog) => dialog.getByLabel('Reason').fill(MARKUP));
    await press(author, 'Refresh');
    await sees(heading, 'Rejected');
    await sees(author.locator('.notice.bad'), MARKUP);

    const manifest = { id: 'mailer', description: 'Mails.', required_secrets: ['MAIL_KEY'], examples: EXAMPLES };
    await upload(author, manifest, { 'index.js': ECHO });
    await goTo(admin, author.url().split('#/')[1]);
    await confirm(admin, 'Approve and release', (dialog) => dialog.getByLabel('Grant it MAIL_KEY').check());
    await goTo(admin, 'secrets');
    const card = admin.locator('.card', { has: admin.getByRole('heading', { name: 'MAIL_KEY' }) });
    const lack = async () => (await call('mailer')).error?.details.secrets[0].reason;
    expect(await lack()).toBe('no_value');
    await confirm(admin, 'Set a secret', fillInSecret('MAIL_KEY'));
    expect(await lack()).toBeUndefined();
    await confirm(card, 'Delete');
    await sees(card, 'No value is stored.');
    expect(await lack()).toBe('no_value');
    await confirm(admin, 'Set a secret', async (dialog) => {
      await fillInSecret('MAIL_KEY')(dialog);
      await dialog.getByLabel('Skill id').fill(' mailer ');
    });
    await confirm(card, 'Revoke');
    await sees(card, 'Not granted');
    expect(await lack()).toBe('not_granted');
    await confirm(card, 'Delete');
    await sees(card, 'No value is stored.');

    await confirm(admin, 'Set your own', fillInSecret('MAIL_KEY'));
    await confirm(admin.getByRole('row', { name: /MAIL_KEY/ }), 'Delete');
    await sees(admin, 'You have none');

    await confirm(card, 'Grant');
    rmSync(join(scene.dir, (await scene.runtime.skills.show(OPERATOR, 'mailer')).folder), { recursive: true });
    await expect.poll(() => scene.runtime.skills.find(OPERATOR, 'mailer'), { timeout: 20_000 }).toBeUndefined();
    await admin.reload();
    await confirm(card, 'Revoke', (dialog) => sees(dialog, 'Every version of this skill loses it'));
    await card.waitFor({ state: 'hidden' });
  });

  test('an admin rolls out, promotes, deprecates, disables and enables', async () => {
    const page = await scene.visit('platform-team', 'skills/fx/versions');
    const [old, next] = ['1.0.0', '2.0.0'].map((name) => page.getByRole('region', { name }));
    await confirm(next, 'Roll out', async (dialog) => {
      await dialog.getByLabel('Percent').fill('99.9');
      await dialog.getByLabel('Allow another major').check();
    });
    await sees(old, /^0\.1% of traffic/);
    await confirm(next, 'Disable');
    await sees(old, '100% of traffic');
    await confirm(next, 'Enable');
    await confirm(next, 'Roll out', (dialog) => dialog.getByLabel('Percent').fill('0'));
    await sees(next, /^0% of traffic/);
    expect((await call('fx')).version).toBe('1.0.0');

    await confirm(next, 'Promote', (dialog) => sees(dialog, 'another major version'));
    await sees(page.getByRole('heading', { level: 1 }), '2.0.0');
    expect((await call('fx')).version).toBe('2.0.0');
    await confirm(old, 'Deprecate', (dialog) => dialog.getByLabel('Note').fill('Use 2'));
    await sees(page, 'Called it in the last 7 days: operator (1)');
    await sees(old, 'Use 2');
    await confirm(old, 'Disable');
    expect((await call('fx@1.0.0')).error.code).toBe('SKILL_UNAVAILABLE');
    await confirm(old, 'Enable');
    expect((await call('fx@1.0.0')).ok).toBe(true);
  });

  test('an admin approves, settles, switches off, stores a secret and revokes a token', async () => {
    const [waiting, unknown] = [await call('refund', { to: 'a\u202eb' }), await call('payroll')];
    const record = ({ call_id }) => scene.runtime.calls.get(OPERATOR, call_id);
    const page = await scene.visit('platform-team', 'approvals');
    await sees(page.locator('.input-fields'), '"a\\u202eb"');
    await confirm(page, 'Approve and run');
    expect((await record(waiting)).result.output).toEqual({ to: 'a\u202eb' });
    await confirm(page, 'It took effect', (dialog) => dialog.getByLabel('Output').fill('{"paid": true}'));
    await sees(page, 'Nothing to settle');
    expect((await record(unknown)).result.output).toEqual({ paid: true });

    await goTo(page, 'secrets');
    await confirm(page, 'Set a secret', fillInSecret('API_KEY'));
    await confirm(page, 'Grant');
    expect((await call('vault')).ok).toBe(true);
    expect(await page.content()).not.toContain('a value to keep');

    await goTo(page, 'skills/vault/versions');
    await confirm(page, 'Disable', (dialog) => dialog.getByLabel('Note').fill('Moving house'));
    expect((await call('vault')).error.message).toContain('Moving house');

    const leaver = await scene.visit('old-team', 'skills');
    const { id: tokenId } = (await scene.runtime.access.tokens.list(OPERATOR)).find(({ user }) => user === 'old-team');
    const caller = { id: 'old-team', roles: ['author'], door: 'http', tokenId };
    const parked = await scene.runtime.call({ skill: 'refund', input: {}, caller });
    const held = await scene.runtime.submit({ skill: 'greet', input: { text: 'hi', hold: true }, caller });
    await goTo(page, 'tokens');
    await press(page.getByRole('row', { name: /old-team/ }), 'Revoke');
    await press(page.getByRole('dialog'), 'Revoke');
    await sees(page.getByRole('region', { name: 'Cancelled these calls:' }), parked.call_id);
    await sees(page.getByRole('region', { name: 'These accepted calls go on:' }), held.call_id);
    await press(page.getByRole('dialog'), 'Cancel them too');
    await expect.poll(async () => (await record(held)).error_code, { timeout: 20_000 }).toBe('CANCELLED');
    await sees(page, 'Revoked');
    await goTo(leaver, 'calls');
    await sees(leaver, 'was revoked');
    await goTo(page, 'audit?action=token');
    await sees(page, 'token.revoked');
  });

  test('it speaks Chinese, turns dark, and fits a phone', async () => {
    const page = await scene.visit('platform-team', '', { locale: 'zh-CN', viewport: { width: 360, height: 700 } });
    const places = {
      overview: '各技能的错误',
      skills: 'greet',
      'skills/greet': '权限',
      'skills/greet/try': '尚未运行',
      audit: 'token.created',
    };
    for (const [place, text] of Object.entries(places)) {
      await goTo(page, place);
      await sees(page.getByRole('main'), text);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), place).toBe(360);
    }
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await press(page, '菜单');
    await press(page, '深色');
    await press(page, 'English');
    await page.getByRole('heading', { name: 'Audit log' }).waitFor();
    await page.reload();
    await page.getByRole('heading', { name: 'Audit log' }).waitFor();
    expect(await background()).not.toBe(light);
  });
});

async function expectSafeMarkdown(page) {
  const prose = page.locator('.prose');
  await prose.getByRole('heading', { name: 'Title' }).waitFor();
  expect(await prose.locator('strong').textContent()).toBe('bold');
  expect((await prose.textContent()).split(MARKUP)).toHaveLength(3);
  expect(await page.locator('main :is(img, script)').count()).toBe(0);
  expect(await prose.locator('a').evaluateAll((links) => links.map(({ href }) => href))).toEqual([
    'https://example.com/',
    'https://example.com/p.png',
  ]);
}

/** The words that a shell makes of a line. */
async function wordsOf(line) {
  const { stdout } = await promisify(execFile)('sh', ['-c', `printf '%s\\0' ${line}`], {
    env: { ...process.env, SKILLYARD_TOKEN: 'a-token' },
  });
  return stdout.split('\0').slice(0, -1);
}

async function fillInRules(page) {
  const group = (name) => page.getByRole('group', { name, exact: true });
  await press(page, 'Fill in rules');
  await page.getByLabel('Skill id').fill('carrier');
  await page.getByLabel('Group').fill('tools');
  await page.getByLabel('Description').fill('Picks the carrier for a parcel.');
  await group('Input 1').getByLabel('Name').fill('weight');
  await group('Input 1').getByLabel('Type').selectOption('number');
  await group('Output 1').getByLabel('Name').fill('by');
  await group('Rule 1').getByLabel('Comparison').selectOption('≥');
  await group('Rule 1').getByLabel('Value').fill(' 30 ');
  await group('Rule 1').getByLabel('Then by').fill('freight');
  await group('When no rule matches').getByLabel('Then by').fill('post');
  await page.getByLabel('Given weight').fill('30');
  await page.getByLabel('Expect by').fill('freight');
}

function fillInSecret(name) {
  return async (dialog) => {
    await dialog.getByLabel('Name').fill(name);
    await dialog.getByLabel(/^Value/).fill('a value to keep');
  };
}

async function upload(page, manifest, texts) {
  const entries = Object.entries({ 'skill.yaml': stringify(manifest), ...texts });
  const files = new Map(entries.map(([path, text]) => [path, Buffer.from(text)]));
  const buffer = Buffer.from(await writePackage({ name: manifest.id, files, digest: digestOfFiles(files) }));
  await goTo(page, 'market/submit');
  await page.getByLabel('Package').setInputFiles({ name: 'skill.tgz', mimeType: 'application/gzip', buffer });
  await submit(page, 'In review');
}

async function submit(page, status) {
  await page.getByLabel('Purpose').fill(`For the shop. ${MARKUP}`);
  await page.getByLabel(/^Owner/).fill('tools-team');
  await press(page, 'Submit for review');
  await sees(page.getByRole('heading', { level: 1 }), status);
}
