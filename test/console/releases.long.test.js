import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { packageOf, rules } from '../extensions/market/support.js';
import { described, startEmbedder } from '../search/fixtures.js';
import { runCli } from '../support/cli.js';
import { ECHO, skill } from '../support/project.js';
import { OPERATOR } from '../support/runtime.js';
import { until } from '../support/until.js';
import { CAN_BROWSE, confirm, goTo, openScene, press, sees } from './scene.js';

const SETTINGS = {
  roles: { author: { allow: ['group:tools'] }, lead: { allow: ['*'], deny: ['payroll'] } },
  market: { submit: ['author'], review: ['lead'] },
};
const TOOLS = { group: 'tools', side_effect: false };
const fx = (version, more) => skill('fx', ECHO, { ...TOOLS, version, ...more }, `fx-${version}`);
/** More than a search returns, and each a better match for "invoice" than `archive` is. */
const CROWD = Array.from({ length: 55 }, (_, at) => described(`invoices-${at}`, 'Sends invoices. Lists invoices.'));

const FILES = {
  'skillyard.yaml': stringify(SETTINGS),
  ...fx('1.0.0'),
  ...fx('2.0.0'),
  ...fx('2.1.0', { required_secrets: ['FX_KEY'] }),
  ...skill('ledger', `${ECHO} // Private to the operator.`, { ...TOOLS, version: '1.0.0' }),
  ...skill('payroll', ECHO, { version: '1.0.0' }),
  ...Object.assign({}, ...CROWD),
  ...described('archive', 'Stores letters, contracts, receipts and each invoice for ten years.', {
    group: 'records',
    owner: 'legal-team',
  }),
  ...described('currency-converter', 'Converts money at the rate of the day.', {
    name: 'Currency converter',
  }),
  ...described('rate-history', 'Charts an exchange rate.'),
};
const USERS = { 'platform-team': ['admin'], 'tools-team': ['author'], 'review-team': ['lead'] };
const AUTHOR = { id: 'tools-team', roles: ['author'], door: 'http' };

describe.skipIf(!CAN_BROWSE)('releases and search in Chromium', () => {
  let scene;
  beforeAll(async () => void (scene = await openScene(FILES, USERS)));
  afterAll(() => scene?.close());

  /** Gives its place in the console, once it is in review. */
  async function submit(manifest, files) {
    const market = await scene.runtime.market.open();
    const { id } = await market.upload(AUTHOR, { purpose: 'A test.' }, [await packageOf(manifest, files)]);
    await until(async () => (await market.get(AUTHOR, id)).status !== 'checking');
    return `market/${id}`;
  }
  const coded = (id, version, more) =>
    submit(
      { ...rules(id, version), rules: undefined, ...TOOLS, examples: [{ input: {} }], ...more },
      { 'index.js': ECHO },
    );
  const listed = (page) => expect.poll(() => page.locator('td a.name').allTextContents(), { timeout: 20_000 });

  test('an admin is told what a version lacks, and whose canary ends, before anything changes', async () => {
    await scene.runtime.releases.rollout(OPERATOR, 'fx@2.0.0', { percent: 30, allowMajor: true });
    const page = await scene.visit('platform-team', 'skills/fx/versions');
    const next = page.getByRole('region', { name: '2.1.0' });
    await press(next, 'Promote');
    await sees(page.getByRole('dialog'), /not set up.*FX_KEY/);
    await press(page.getByRole('dialog'), 'Cancel');

    const tried = await runCli(scene.dir, ['rollout', 'fx@2.1.0', '--percent', '5', '--allow-major', '--dry-run']);
    expect(tried.stdout).toContain('Nothing was changed.');
    expect(tried.stderr).toMatch(/without the secret FX_KEY[^]*ends the rollout of 2\.0\.0, at 30%/);

    await confirm(next, 'Roll out', async (dialog) => {
      await sees(dialog, 'Calls will fail without the secret FX_KEY.');
      await sees(dialog, 'This ends the canary of 2.0.0, which has 30% of calls.');
      await dialog.getByLabel('Allow another major').check();
    });
    await sees(next, '10% of traffic');
    await sees(next, '24 hours: 0 calls');
    await press(next, 'Roll out');
    await sees(page.getByRole('dialog'), 'FX_KEY');
    expect(await page.getByText('This ends the canary').count()).toBe(0);

    const member = await scene.visit('tools-team', 'skills/fx/versions');
    await sees(member, 'Your own calls in 24 hours: 0, 0 failed');
    await goTo(member, 'skills/fx/health');
    await sees(member, 'Only your own calls are counted here.');
    await goTo(member, 'overview');
    await sees(member, 'Needs attention');
    await sees(member, 'Only your own calls are counted here.');
  });

  test('a release warns of a secret with no grant or no value', async () => {
    const page = await scene.visit('platform-team', await coded('mailer', '1.0.0', { required_secrets: ['MAIL_KEY'] }));
    await press(page, 'Approve and release');
    const ungranted = page.getByText('until an admin grants its secrets');
    await ungranted.waitFor();
    await page.getByLabel('Grant it MAIL_KEY').check();
    await ungranted.waitFor({ state: 'hidden' });
    await sees(page, 'There is no value for MAIL_KEY');

    await (await scene.runtime.secrets.ofProject()).set(OPERATOR, 'MAIL_KEY', 'the-value-of-the-key');
    await page.reload();
    await press(page, 'Approve and release');
    await ungranted.waitFor();
    expect(await page.getByText('There is no value').count()).toBe(0);
  });

  test('a submission keeps its diff for submitter and reviewer, and shows the share that it has now', async () => {
    const first = await submit(rules('carrier', '1.0.0'));
    const reviewer = await scene.visit('review-team', first);
    await confirm(reviewer, 'Approve and release');
    const second = await submit(rules('carrier', '1.1.0'));
    const author = await scene.visit('tools-team', second);
    await sees(author.locator('.source .bad'), '-version: 1.0.0');

    await goTo(reviewer, second);
    await sees(reviewer, 'Against 1.0.0');
    await confirm(reviewer, 'Approve and release', (dialog) => dialog.getByLabel('As a canary beside').check());
    await sees(reviewer, 'Released as a canary. It now gets 10% of calls.');
    await goTo(reviewer, first);
    await sees(reviewer, 'gets 90% of calls beside a canary');

    await scene.runtime.releases.rollout(OPERATOR, 'carrier@1.1.0', { percent: 0 });
    await author.reload();
    await sees(author, 'Released, but it gets no share of the calls now.');
    await scene.runtime.releases.promote(OPERATOR, 'carrier@1.1.0');
    const edited = stringify(rules('carrier', '1.0.0', { description: 'Edited since.' }));
    writeFileSync(join(scene.dir, 'skills/@market/carrier@1.0.0/skill.yaml'), edited);
    await Promise.all([author.reload(), goTo(reviewer, second)]);
    for (const page of [author, reviewer]) {
      await sees(page, 'Released to all.');
      await sees(page, 'Against 1.0.0');
      await sees(page.locator('.source .bad'), '-version: 1.0.0');
      expect(await page.getByText('Edited since.').count()).toBe(0);
    }
  });

  test('submitting an id shows nothing private of it, and a reviewer is told why they cannot approve', async () => {
    const [open, hidden] = [await coded('ledger', '1.1.0'), await coded('payroll', '1.1.0')];
    const author = await scene.visit('tools-team', open);
    await sees(author, 'You may not read the files of 1.0.0');
    const reviewer = await scene.visit('review-team', hidden);
    await sees(reviewer, 'It needs a reviewer who may call the skill that has this id now.');

    const market = await scene.runtime.market.open();
    const [openId, hiddenId] = [open, hidden].map((place) => place.split('/')[1]);
    const lead = { id: 'review-team', roles: ['lead'], door: 'http' };
    for (const id of [openId, hiddenId]) await market.reject(lead, id, 'Not now.');
    expect((await market.file(lead, openId, 'index.js')).earlier_text).toContain('Private to the operator.');
    expect(await market.file(AUTHOR, openId, 'index.js')).toEqual({
      path: 'index.js',
      bytes: ECHO.length,
      change: 'added',
      text: ECHO,
    });
    for (const caller of [AUTHOR, lead]) {
      expect((await market.get(caller, hiddenId)).changes).toBeUndefined();
      expect((await market.file(caller, hiddenId, 'skill.yaml')).earlier_text).toBeUndefined();
    }
    expect((await market.get(OPERATOR, hiddenId)).changes).toMatchObject({ against: '1.0.0', files_compared: true });
  });

  test('search filters before it cuts, ranks beside a literal match, and keeps its filters', async () => {
    const page = await scene.visit('platform-team', 'skills?q=exchange+rate');
    await listed(page).toEqual(['rate-history', 'currency-converter']);
    await sees(page.getByRole('row', { name: /currency-converter/ }), /^Currency converter$/);

    await goTo(page, 'skills?q=invoices');
    await sees(page, /^55 of/);
    await scene.runtime.releases.deprecate(OPERATOR, 'archive');
    await page.reload();
    for (const filter of ['group=records', 'status=deprecated', 'owner=legal-team&status=unused']) {
      await goTo(page, 'skills?q=invoices');
      await sees(page, /^55 of/);
      await goTo(page, `skills?q=invoices&${filter}`);
      await listed(page).toEqual(['archive']);
    }

    const filtered = page.url();
    await page.getByRole('link', { name: 'archive' }).click();
    await page.getByRole('link', { name: 'Versions' }).click();
    await page.getByRole('link', { name: '← Skills' }).click();
    await listed(page).toEqual(['archive']);
    expect(page.url()).toBe(filtered);
    await page.getByLabel('Search skills').fill('letters');
    await page.getByRole('link', { name: 'archive' }).click();
    await sees(page, '← Skills');
    await page.goBack();
    await expect.poll(() => page.getByLabel('Search skills').inputValue()).toBe('letters');
    expect(await page.getByLabel('Any owner').inputValue()).toBe('legal-team');
  });

  test('search by meaning finds a skill that shares no word with the request', async () => {
    const page = await scene.visit('platform-team', 'skills?q=cash');
    await sees(page, 'No skill matches');
    const { state, embedder } = await startEmbedder();
    writeFileSync(join(scene.dir, 'skillyard.yaml'), stringify({ ...SETTINGS, search: { embedder } }));
    await until(
      async () => (await scene.runtime.search.find(OPERATOR, 'money or cash')).length > 0 && state.texts.length > 60,
    );
    await page.getByLabel('Search skills').fill('some cash');
    await listed(page).toEqual(['currency-converter']);
    expect(state.texts).toContain('some cash');
  });
});
