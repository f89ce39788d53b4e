import { Command } from 'commander';
import { expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { COMMANDS, commandsPage } from '../../scripts/reference/commands.js';
import { keySection, keysOf, undescribedKeys } from '../../scripts/reference/keys.js';
import { referencePages } from '../../scripts/reference/pages.js';
import { pageAt } from './pages.js';

const pages = Object.entries(await referencePages());

test.each(pages)('%s is what the source gives', (path, { text }) => {
  expect(pageAt(path).text, 'Run "npm run docs", and commit the page.').toBe(text);
});

test.each(pages)('everything in %s has a description', (_path, { undescribed }) => {
  expect(undescribed).toEqual([]);
});

test.each(pages)('no two headings of %s share an anchor', (path) => {
  const { anchors } = pageAt(path);
  expect(anchors.filter((anchor, at) => anchors.indexOf(anchor) !== at)).toEqual([]);
});

test('a key with no description is noticed, however deep it lies', () => {
  const item = z.strictObject({ said: z.string().describe('Said.'), unsaid: z.string() });
  const schema = z.strictObject({ named: z.record(z.string(), z.array(item)).describe('Named.') });
  expect(undescribedKeys(keysOf(schema))).toEqual(['named.*[].unsaid']);
});

test('a command, argument or option with no description is noticed', () => {
  COMMANDS.push({ name: 'bare', group: 'New', command: new Command('bare').argument('<id>').option('--all') });
  onTestFinished(() => COMMANDS.pop());
  expect(commandsPage().undescribed).toEqual(['bare', 'bare <id>', 'bare --all']);
});

test.each([
  [
    z.int().min(1).max(600_000).default(5000),
    'a whole number of milliseconds, from 1 to 600000.\n- Default: `5000` (5 seconds)',
  ],
  [z.int().min(0).default(0), 'a whole number of milliseconds, at least 0.\n- Default: `0`'],
  [z.number().gt(0).max(1), 'a number of milliseconds, above 0 and at most 1.\n- Required'],
  [z.enum(['a', 'b']).default('a').meta({ defaultInWords: "the machine's" }), "`a` or `b`.\n- Default: the machine's"],
])('the type, range and default come from the schema: %#', (wait_ms, facts) => {
  expect(keySection(keysOf(z.strictObject({ wait_ms }))[0]).at(-1)).toBe(`- Type: ${facts}.`);
});
