import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { Cancellation } from '../../src/core/cancellation.js';
import { ECHO, skill } from '../support/project.js';
import { OPERATOR } from '../support/runtime.js';
import { CAN_BROWSE, confirm, goTo, openScene, sees } from './scene.js';

const PHONE = { viewport: { width: 360, height: 740 } };
const READS = { side_effect: false, retry_policy: { max_attempts: 2, initial_delay_ms: 1 } };
const RECEIPT = { type: 'object', required: ['receipt'], properties: { receipt: { type: 'string' } } };
const SCRIPT = 'await skills.echo({}); return skills.book({});';
const HOLD = `module.exports = (input, { signal }) => new Promise((resolve) => signal.addEventListener('abort', () => resolve({})));`;
const workflow = (id, steps) => ({
  [`skills/${id}/skill.yaml`]: stringify({ id, description: 'Some steps.', steps, output: {} }),
});

const FILES = {
  'skillyard.yaml': stringify({ roles: { member: { allow: ['*'] } } }),
  ...skill('echo', ECHO, READS),
  ...skill('check', `module.exports = (input) => { if (input.fail) throw new Error('No luck'); return {}; };`, READS),
  ...skill('rates', `module.exports = () => { throw new Error('Feed down'); };`, {
    ...READS,
    fallback_skill_id: 'echo',
  }),
  ...skill('pay', 'module.exports = () => new Promise(() => {});', { timeout_ms: 50, output_schema: RECEIPT }),
  ...skill('book', ECHO),
  ...skill('hold', HOLD, { side_effect: false }),
  ...skill('refund', ECHO, { approval_required: true }),
  ...workflow('order', [
    { id: 'stock1', skill: 'check', input: { fail: '${input.first}' } },
    { id: 'stock2', skill: 'check', after: ['stock1'], input: { fail: '${input.second}' } },
  ]),
  ...workflow('quote', [{ id: 'look_up_the_exchange_rate_of_the_day', skill: 'rates' }]),
  ...workflow('offer', [
    { id: 'price', skill: 'quote' },
    { id: 'note', skill: 'book' },
  ]),
  ...workflow('checkout', [{ id: 'charge', skill: 'pay', input: { cents: 4200 } }]),
  ...workflow('trip', [
    { id: 'seat', skill: 'book' },
    { id: 'wait', skill: 'hold', after: ['seat'] },
  ]),
  'skills/run/skill.yaml': stringify({
    id: 'run',
    description: 'Runs a script.',
    script: { skills: ['echo', 'book'] },
  }),
};
const USERS = { 'platform-team': ['admin'], 'sales-team': ['member'] };

describe.skipIf(!CAN_BROWSE)('calls and the audit log in Chromium', () => {
  let scene;
  beforeAll(async () => void (scene = await openScene(FILES, USERS)));
  afterAll(() => scene?.close());
  const call = (id, input = {}, more) => scene.runtime.call({ skill: id, input, caller: OPERATOR, ...more });
  const texts = (page, selector) => expect.poll(() => page.locator(selector).allTextContents(), { timeout: 20_000 });
  const overflow = (page, selector) => page.locator(selector).evaluate((box) => box.scrollWidth - box.clientWidth);

  test('the overview counts a workflow or a script as one call, for admins and for its caller', async () => {
    const caller = { id: 'sales-team', roles: ['member'], door: 'http' };
    expect((await call('offer', {}, { caller })).ok).toBe(true);
    expect((await call('run', { code: SCRIPT }, { caller })).ok).toBe(true);
    for (const user of Object.keys(USERS)) {
      const page = await scene.visit(user, 'overview');
      await sees(page, 'these figures leave out: 5');
      expect(await page.locator('.figure strong').first().textContent()).toBe('2');
      await goTo(page, 'skills/book/health');
      await sees(page, 'Top errors');
      expect(await page.locator('.figures strong').first().textContent()).toBe('2');
    }
  });

  test("the waterfall names steps, attempts and a script's calls, and fits a phone as the graph does", async () => {
    const page = await scene.visit('platform-team', `calls/${(await call('offer')).call_id}`, PHONE);
    await sees(page.locator('.waterfall'), '3 attempts');
    expect((await page.locator('.waterfall code').allTextContents()).sort()).toEqual([
      'look_up_the_exchange_rate_of_the_day',
      'note',
      'price',
    ]);
    expect([await overflow(page, '.waterfall'), await overflow(page, 'html')]).toEqual([0, 0]);
    expect((await page.locator('.track').first().boundingBox()).width).toBeGreaterThan(180);
    await goTo(page, `calls/${(await call('run', { code: SCRIPT })).call_id}`);
    await texts(page, '.waterfall .label').toEqual(['run', '#1echo', '#2book']);

    await goTo(page, 'skills/offer/graph');
    await texts(page, '.graph .name').toHaveLength(5);
    await expect.poll(() => overflow(page, '.graph')).toBe(0);
  });

  test('top errors keep steps apart and name the cause of a fallback, and calls filter by outcome', async () => {
    await call('order', { first: true, second: false });
    await call('order', { first: false, second: true });
    await call('echo');
    const page = await scene.visit('platform-team', 'skills/order/health');
    for (const step of ['stock1', 'stock2'])
      await sees(page.locator('.lines'), `Step "${step}" failed. Its call to "check" failed`);
    await call('offer');
    await goTo(page, 'skills/rates/health');
    await sees(page.locator('.lines'), /SKILL_EXECUTION_FAILED: .*Feed down/);
    await goTo(page, 'skills/offer/health');
    await sees(
      page.locator('.lines'),
      'SKILL_EXECUTION_FAILED: Step "price" failed, and its fallback "echo" answered.',
    );

    await goTo(page, 'calls');
    await page.getByLabel('Any outcome').selectOption('Any failure');
    await texts(page, 'td .badge').toEqual(Array(4).fill('SKILL_EXECUTION_FAILED'));
    await page.getByLabel('Any outcome').selectOption('Degraded');
    await texts(page, 'td .badge').toSatisfy(
      (all) => all.length >= 3 && all.every((text) => text.startsWith('Degraded')),
    );
  });

  test('a timed-out payment appears by itself with its evidence, and says afterwards who settled it', async () => {
    const page = await scene.visit('platform-team', 'approvals', { hurried: true });
    await sees(page, 'Nothing to settle');
    const keyed = await call('pay', { invoice: 'A-17' }, { idempotencyKey: 'pay-a17' });
    const unkeyed = await call('pay', { invoice: 'B-18' });
    await texts(page, '.side nav .badge').toEqual(['2']);
    const row = page.getByRole('row', { name: /A-17/ });
    await sees(row, 'pay-a17');
    await row.getByText('Details').click();
    await sees(row, '"receipt"');
    await confirm(row, 'It took effect', async (dialog) => {
      for (const text of ['pay-a17', '"invoice": "A-17"', '"receipt"']) await sees(dialog, text);
      await dialog.getByRole('textbox').fill('{"receipt": "r-1"}');
    });
    await texts(page, '.side nav .badge').toEqual(['1']);
    await goTo(page, `calls/${keyed.call_id}`);
    await sees(page.getByRole('heading', { level: 1 }), 'Settled: took effect');
    await sees(page, /On \w+ \d+, \d{4}, [\d:]+, platform-team recorded that it took effect/);

    await goTo(page, `calls/${unkeyed.call_id}`);
    for (const text of ['"invoice": "B-18"', '"required"']) await sees(page, text);
    await scene.runtime.calls.settle(OPERATOR, unkeyed.call_id, { outcome: 'failed' });
    await sees(page, 'operator recorded that it had no effect');
    await goTo(page, 'calls?outcome=settled');
    await texts(page, 'td .badge').toEqual(['Settled: no effect', 'Settled: took effect']);
  });

  test("a stopped workflow is settled by its step's evidence, and is told to stop only once", async () => {
    const page = await scene.visit('platform-team', `calls/${(await call('checkout')).call_id}`);
    await confirm(page, 'Stop the call');
    await sees(page, 'It was told to stop');
    expect(await page.getByRole('button', { name: 'Stop the call' }).count()).toBe(0);
    await sees(page.getByRole('heading', { level: 1 }), 'Waiting');
    await confirm(page, 'It had no effect', (dialog) => sees(dialog, '"cents": 4200'));
    await sees(page.getByRole('heading', { level: 1 }), 'CANCELLED');
  });

  test('a running workflow can be stopped only if it is async', async () => {
    const holding = () =>
      expect
        .poll(async () => (await scene.runtime.calls.list(OPERATOR, { skill: 'trip', status: 'running' })).items, {
          timeout: 20_000,
        })
        .toHaveLength(1);
    const cancellation = new Cancellation();
    const direct = call('trip', {}, { cancellation });
    await holding();
    const [{ call_id }] = (await scene.runtime.calls.list(OPERATOR, { skill: 'trip' })).items;
    const page = await scene.visit('platform-team', `calls/${call_id}`);
    await sees(page.getByRole('heading', { level: 1 }), 'Running');
    expect(await page.getByRole('button', { name: 'Stop the call' }).count()).toBe(0);
    await expect(scene.runtime.calls.cancel(OPERATOR, call_id)).rejects.toThrow('is not async');
    cancellation.cancel('cancelled');
    await direct;

    const queued = await scene.runtime.submit({ skill: 'trip', input: {}, caller: OPERATOR });
    await holding();
    await goTo(page, `calls/${queued.call_id}`);
    await confirm(page, 'Stop the call');
    await sees(page.getByRole('heading', { level: 1 }), 'CANCELLED');
  });

  test('the audit log tells what was decided, why and with which token, and is searched by part and by day', async () => {
    const { token, id } = await scene.runtime.access.tokens.create(OPERATOR, {
      user: 'finance-team',
      roles: ['admin'],
      label: 'Büro',
    });
    const decide = async (input, verb, body) => {
      const { call_id } = await call('refund', input);
      const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
      const answer = await fetch(`${scene.url}/v1/calls/${call_id}/${verb}`, {
        method: 'POST',
        headers,
        body: JSON.stringify(body),
      });
      expect(answer.status).toBe(200);
    };
    await decide({ cents: 900 }, 'approve', {});
    await decide({ cents: 99_000 }, 'reject', { reason: 'Too much' });
    const page = await scene.visit('platform-team', 'audit', { timezoneId: 'Asia/Shanghai' });
    const filter = async (name, text) => {
      await page.getByLabel(name, { exact: true }).fill(text);
      await page.keyboard.press('Enter');
    };
    await filter('Actor', 'FINANCE');
    await texts(page, 'td.extra .badge').toEqual(['call.rejected', 'call.approved']);
    for (const text of ['input: {"cents":900}', 'reason: Too much', id, 'Büro']) await sees(page, text);
    await filter('Action', 'Reject');
    await filter('Subject', 'refu');
    await filter('Token', 'BÜR');
    await texts(page, 'td.extra .badge').toEqual(['call.rejected']);

    const [{ at }] = (await scene.runtime.access.audit.list(OPERATOR, { action: 'call.rejected' })).items;
    const day = (offset) => new Date(Date.parse(at) + (8 + 24 * offset) * 3_600_000).toISOString().slice(0, 10);
    await page.getByLabel('To day').fill(day(-1));
    await sees(page, 'No entry matches');
    await page.getByLabel('From day').fill(day(0));
    await page.getByLabel('To day').fill(day(0));
    await texts(page, 'td.extra .badge').toEqual(['call.rejected']);
    await filter('Actor', 'fin%');
    await sees(page, 'No entry matches');
  });
});
