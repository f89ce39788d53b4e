import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { ROOT } from '../support/project.js';
import { OPERATOR } from '../support/runtime.js';
import { CAN_BROWSE, goTo, openScene, press, sees } from './scene.js';

const ODD = `# Agreed with the post office.
id: odd
version: 2.1.0
description: |
  Labels a parcel.
  It has two lines.
tags: [post]
x-team: depot
timeout_ms: 900
input_schema:
  properties:
    zip: { type: string, pattern: '^\\d+$' }
    price: { type: number, default: 0 }
    size: { type: integer, enum: [1, 2, 3] }
    city: { type: string }
    tags: { type: array }
  additionalProperties: false
output_schema:
  type: array
  items: { type: object, properties: { label: { type: string }, fee: { type: number } } }
rules:
  match: all
  table:
    - name: Near
      when: { zip: [01234, 99], price: { minimum: 1.50, exclusiveMaximum: 9 } }
      output: { label: 007, fee: 2.50 }
    - when: { anyOf: [{ size: 1 }, { tags: { contains: fragile } }], city: { not: [Rome, Oslo] } }
      output: { label: ' padded ', extra: null }
    - when: { city: ['Washington, D.C.'], size: { not: 2 } }
      output: {}
    - when: { properties: { city: { pattern: ^A } } }
      output: { label: a }
  default: { label: none }
examples:
  - { name: Near, input: { zip: 01234, price: 2 }, output: [{ label: 007, fee: 2.5 }] }
  - { input: { size: 9 }, error: INVALID_INPUT }
`;
const FILES = {
  'skillyard.yaml': stringify({
    roles: { author: { allow: ['group:tools', 'group:finance'] }, lead: { allow: ['*'] } },
    market: { submit: ['author'], review: ['lead'] },
  }),
  'skills/payment-risk/skill.yaml': readFileSync(join(ROOT, 'examples/skills/payment-risk/skill.yaml'), 'utf8'),
  'skills/odd/skill.yaml': ODD,
  'skills/odd/README.md': 'Read me.',
};
const LIMIT = {
  id: 'limit',
  version: '1.0.0',
  description: 'Holds large payments.',
  group: 'tools',
  input_schema: {
    type: 'object',
    properties: { amount: { type: 'number' }, country: { type: 'string' } },
    required: ['amount'],
  },
  output_schema: { type: 'object', properties: { hold: { type: 'boolean' } }, required: ['hold'] },
  rules: {
    table: [
      { when: { amount: { minimum: 1000 } }, output: { hold: true } },
      { when: { country: 'FR' }, output: { hold: false } },
    ],
    default: { hold: false },
  },
  examples: [{ input: { amount: 5000 }, output: { hold: true } }],
};

const group = (within, name) => within.getByRole('group', { name, exact: true });
const valuesIn = (within) =>
  within.getByRole('textbox', { name: /^Value \d/ }).evaluateAll((all) => all.map(({ value }) => value));
const isFocused = (control) =>
  expect.poll(() => control.evaluate((one) => one === document.activeElement), { timeout: 20_000 }).toBe(true);

describe.skipIf(!CAN_BROWSE)('the rule table editor', () => {
  let scene;
  const ask = async (user, path, body) => {
    const headers = { authorization: `Bearer ${scene.tokens[user]}`, 'content-type': 'application/json' };
    const init = body && { method: 'POST', body: JSON.stringify(body) };
    return (await fetch(`${scene.url}/v1/${path}`, { headers, ...init })).json();
  };
  const release = async (id) => {
    const show = () => ask('lead', `market/submissions/${id}`);
    await vi.waitFor(async () => expect(await show()).toMatchObject({ status: 'in_review' }), 20_000);
    const { digest, review } = await show();
    expect(await ask('lead', `market/submissions/${id}/approve`, { digest, basis: review.basis })).toMatchObject({
      status: 'released',
    });
  };
  const submit = async (page) => {
    await press(page, 'Submit for review');
    await sees(page.getByRole('heading', { level: 1 }), 'In review');
    return page.url().split('/').at(-1);
  };

  beforeAll(async () => {
    scene = await openScene(FILES, { author: ['author'], other: ['author'], lead: ['lead'], admin: ['admin'] });
    await release(
      (await ask('author', 'market/submissions', { manifest: LIMIT, purpose: 'Fraud.', owner: 'risk' })).id,
    );
  });
  afterAll(() => scene?.close());

  test('one threshold of a released table is one edit, and a failed test keeps the table', async () => {
    const page = await scene.visit('author', 'skills/limit');
    await page.getByRole('link', { name: 'Edit the rules' }).click();
    expect(await page.getByLabel('Version').inputValue()).toBe('1.0.1');
    const threshold = group(page, 'Rule 1').getByLabel('Value');
    await threshold.fill('9,999.0');
    await press(page, 'Submit for review');
    await sees(group(page, 'Example 1'), /hold.*true/);
    expect(await threshold.inputValue()).toBe('9999');

    const [failed] = (await ask('author', 'market/submissions?status=failed')).items;
    await goTo(page, `market/${failed.id}`);
    await page.getByRole('link', { name: 'Edit the rules' }).click();
    expect([await threshold.inputValue(), await page.getByLabel('Version').inputValue()]).toEqual(['9999', '1.0.1']);
    await threshold.fill(' ２ ５００ ');
    const id = await submit(page);
    const { diff } = await ask('lead', `market/submissions/${id}/file?path=skill.yaml`);
    expect(diff.match(/^[-+].*/gm).map((line) => line.replace(/ +/g, ''))).toEqual([
      '-version:1.0.0',
      '+version:1.0.1',
      '-minimum:1000',
      '+minimum:2500',
    ]);
  });

  test.each(['payment-risk', 'odd'])('the hand-written %s comes back with the same meaning', async (id) => {
    const before = await scene.runtime.skills.show(OPERATOR, id);
    const page = await scene.visit('admin', `market/submit?skill=${id}`);
    await page.getByLabel('Purpose').fill('Again.');
    await page.getByLabel(/^Owner/).fill('depot');
    if (id === 'odd') for (const words of ['has comments', 'will lack README.md', 'x-team']) await sees(page, words);
    await release(await submit(page));
    const after = await scene.runtime.skills.show(OPERATOR, id);
    expect(after.version).not.toBe(before.version);
    const meaning = (skill) => ({ ...skill, version: 0, folder: 0, owner: 0, readme: 0, note: 0 });
    expect(meaning(after)).toEqual(meaning(before));
  });

  test('the rules open only to those who may read them', async () => {
    const page = await scene.visit('other', 'market/submit?skill=limit');
    await sees(page.getByRole('alert'), 'open only to its submitter');
    const [{ id }] = (await ask('author', 'market/submissions')).items;
    const codeOf = async (path) => (await ask('other', `market/${path}`)).error.code;
    expect(await codeOf('tables/payment-risk@1.0.0')).toBe('FORBIDDEN');
    expect(await codeOf('tables/odd')).toBe('SKILL_NOT_FOUND');
    expect(await codeOf(`submissions/${id}/table`)).toBe('NOT_FOUND');
    const { text } = await ask('admin', 'market/tables/odd@2.1.0');
    expect(text.replace(/version: 2\.1\.[12]/, 'version: 2.1.0')).toBe(ODD);
    expect(text).not.toBe(ODD);
  });

  test('lists are not misread', async () => {
    const page = await scene.visit('author', 'market/submit?skill=limit@1.0.0');
    const [amounts, countries] = [group(page, 'Rule 1'), group(page, 'Rule 2')];
    for (const rule of [amounts, countries]) await rule.getByLabel('Comparison').selectOption('is one of');
    await amounts.getByLabel('Value 1').fill('1,500, 9,999');
    await countries.getByLabel('Value 1').fill('KP; IR，SY ');
    await press(page, 'Submit for review');
    for (const rule of [amounts, countries]) await sees(rule, 'Is this one value, or several?');
    await press(amounts, 'Split into 1500 | 9999');
    await press(countries, 'Split into KP | IR | SY');
    await isFocused(countries.getByRole('textbox', { name: 'Value 3' }));
    await amounts.getByRole('textbox', { name: 'Value 2' }).press('Enter');
    await page.keyboard.type('5,000');
    await press(amounts, 'Keep as one: 5000');
    await press(countries, 'Add another');
    await page.locator(':focus').evaluate((input) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData('text', 'CU\r\n BY \r\n');
      input.dispatchEvent(new ClipboardEvent('paste', { clipboardData, cancelable: true }));
    });
    await expect.poll(() => valuesIn(countries)).toHaveLength(5);
    await countries.getByLabel('Then hold').selectOption('Yes');
    const { manifest } = await ask('author', `market/submissions/${await submit(page)}/table`);
    expect(manifest.rules.table).toEqual([
      { when: { amount: [1500, 9999, 5000] }, output: { hold: true } },
      { when: { country: ['KP', 'IR', 'SY', 'CU', 'BY'] }, output: { hold: true } },
    ]);
  });

  test('a hidden rule is warned of, and moved by keyboard', async () => {
    const page = await scene.visit('author', 'market/submit?skill=limit@1.0.0');
    await press(page, 'Add a rule');
    await group(page, 'Rule 3').getByLabel('Value').fill('7000');
    await group(page, 'Rule 3').getByLabel('Then hold').selectOption('No');
    await sees(group(page, 'Rule 3'), 'goes to rule 1 first');
    await page.getByLabel('Move Rule 3 up').focus();
    for (const number of [2, 1]) {
      await page.keyboard.press('Enter');
      await isFocused(page.getByLabel(`Move Rule ${number} up`));
    }
    expect(await group(page, 'Rule 1').getByLabel('Value').inputValue()).toBe('7000');
    await page.getByText('goes to rule 1 first').first().waitFor({ state: 'hidden' });

    // Rows that are not drawn again must neither undo an edit elsewhere nor miss a renamed field.
    await page.getByLabel('Group').fill('finance');
    await group(page, 'Rule 2').getByLabel('Value').fill('2000');
    await group(page, 'Rule 3').getByLabel('Value').fill('DE');
    await group(page, 'Output 1').getByLabel('Name').fill('stop');
    const values = [1, 2, 3].map((at) => group(page, `Rule ${at}`).getByLabel('Value').inputValue());
    expect(await Promise.all([...values, page.getByLabel('Group').inputValue()])).toEqual([
      '7000',
      '2000',
      'DE',
      'finance',
    ]);
    await group(page, 'Rule 3').getByLabel('Then stop').waitFor();
  });

  test('errors show together at their fields, and a table out of reach is warned of', async () => {
    const page = await scene.visit('author', 'market/submit?skill=limit@1.0.0');
    await page.getByLabel('Group').fill('');
    await sees(page, 'Give it one of your groups: tools, finance.');
    await page.getByLabel('Skill id').fill('My Limit');
    await page.getByLabel('Version').fill('next');
    await group(page, 'Rule 1').getByLabel('Value').fill('1,5');
    await page.getByLabel('Expect hold').selectOption('');
    await page.getByLabel('Purpose').fill('');
    await press(page, 'Submit for review');
    await isFocused(page.getByLabel('Skill id'));
    const labels = await page.locator('label:has([aria-invalid=true]) > span').allTextContents();
    expect(labels).toEqual(['Skill id', 'Version', 'Value', 'Expect hold', 'Purpose']);
    expect(await page.locator('form').textContent()).not.toContain('skill.yaml');
  });

  test('a typed table outlasts a reload, another page and a refused token', async () => {
    const page = await scene.visit('other', 'market/submit');
    await press(page, 'Fill in rules');
    await group(page, 'Rule 1').getByLabel('Value').fill('kept');
    await page.reload();
    await goTo(page, 'skills');
    await sees(page, 'Holds large payments.');
    await page.evaluate(() => sessionStorage.setItem('skillyard.token', 'no longer valid'));
    await goTo(page, 'market/submit');
    await sees(page, 'Sign in again');
    await page.locator('input:focus').fill(scene.tokens.other);
    await page.keyboard.press('Enter');
    expect(await group(page, 'Rule 1').getByLabel('Value').inputValue()).toBe('kept');
  });
});
