import { hash } from 'node:crypto';
import { cpSync, existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { checkInstructions } from '../../src/kinds/instructions/check-instructions.js';
import { publishManual } from '../../src/kinds/instructions/read-manual.js';
import { runCli } from '../support/cli.js';
import { ECHO, makeProject, ROOT, skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { open } from './open.js';

const PUBLISHED = join(ROOT, '../shared/data/skill-md');
const manual = (head) => `---\n${head}\n---\n\n# Refunds\n\nAsk first.\n`;
const HEAD = 'name: refund\ndescription: Gives money back.';
const CLEAN = manual(HEAD);
const check = (text) => checkInstructions(Buffer.from(text), { folderName: 'refund' });

test.each([
  ['a byte-order mark', `\uFEFF${CLEAN}`],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['stray space around the fences', `\n${CLEAN.replaceAll('---', '--- ')}`],
])('reads and exports a file with %s like a clean one', (_, text) => {
  const { manifest } = check(CLEAN);
  expect(check(text)).toMatchObject({ manifest, problems: [] });
  expect(publishManual(Buffer.from(text), manifest).bytes.toString()).toBe(CLEAN);
});

test.each([
  ['name: refund\ndescription: Use when: a refund is due', { description: 'Use when: a refund is due' }],
  ['name: refund\ndescription: [Beta] Gives money back', { description: '[Beta] Gives money back' }],
  [`${HEAD}\nargument-hint: [from] [to]`, { 'argument-hint': '[from] [to]' }],
  [`${HEAD}\nglobs: *.ts\ntags: [a, b]`, { globs: '*.ts', tags: ['a', 'b'] }],
])('loads %j, and exports it as strict YAML', (head, expected) => {
  const { manifest, problems } = check(manual(head));
  expect(problems).toEqual([]);
  const { frontmatter, bytes } = publishManual(Buffer.from(manual(head)), manifest);
  expect(frontmatter).toMatchObject(expected);
  expect(parse(bytes.toString().split('---\n')[1])).toEqual(frontmatter);
});

test.each([
  ['# Refunds', 1, /no frontmatter/],
  [`---\n${HEAD}\n# Refunds`, 1, /never closed/],
  [manual('name: refund'), 1, /"description" is missing/],
  [manual('name: refund\ndescription: "Gives money back'), expect.any(Number), /not valid YAML/],
  [manual(`${HEAD}\nname: other`), 4, /twice/],
  [manual(`${HEAD}\nauth_required: true`), 4, /no effect/],
  [Buffer.from(`\uFEFF${CLEAN}`, 'utf16le'), 1, /UTF-8/],
])('names the fault in case %#', (text, line, words) => {
  const { manifest, problems } = check(text);
  expect(manifest).toBeUndefined();
  expect(problems[0]).toMatchObject({
    severity: 'error',
    file: 'SKILL.md',
    line,
    message: expect.stringMatching(words),
  });
});

test.each([
  ['name: Café Refunds', 'cafe-refunds'],
  ['name: 3d-print', 'skill-3d-print'],
  ['name: 退款', 'refund'],
  ['license: MIT', 'refund'],
])('makes an id of %j, with a warning', (row, id) => {
  expect(check(manual(`${row}\ndescription: A.`))).toMatchObject({
    manifest: { id },
    problems: [{ severity: 'warning' }],
  });
});

test('serves instructions and documents, and nothing else', async () => {
  const dir = makeProject(skill('pay', ECHO), skill('bare', ECHO), skill('inner', ECHO, {}, 'refund/inner'), {
    'private.txt': 'private',
    'skills/refund/SKILL.md': CLEAN,
    'skills/refund/.env': 'private',
    'skills/refund/node_modules/a/index.js': 'private',
    'skills/refund/assets/logo.png': Buffer.from([0x89, 0xff]),
    'skills/refund/references/policy.md': '30 days',
    'skills/refund/huge.txt': Buffer.alloc(17 * 1024 * 1024),
    'skills/pay/SKILL.md': '# Paying\n\nIn cents.',
    'skills/pay/config.json': '{}',
    'skills/pay/references/codes.md': 'Codes',
    'skills/pay/assets/helper.js': 'private',
    'skills/slip/SKILL.md': manual('name: slip\ndescription: A.'),
    'skills/slip/skill.yml': 'id: slip',
  });
  symlinkSync('../../private.txt', join(dir, 'skills/refund/out.txt'));
  symlinkSync('.env', join(dir, 'skills/refund/env.txt'));
  symlinkSync('inner/index.js', join(dir, 'skills/refund/nested.txt'));
  symlinkSync('../config.json', join(dir, 'skills/pay/references/config.md'));
  const { runtime, call } = await openProject(dir, { longLived: false });
  const { documents } = runtime;

  const files = ['assets/logo.png', 'references/policy.md'];
  expect((await call('refund')).output).toEqual({ text: '# Refunds\n\nAsk first.', files });
  expect((await call('refund', { file: './references/policy.md' })).output.text).toBe('30 days');
  expect((await call('refund', { file: files[0] })).output.base64).toBe('if8=');
  for (const file of ['../../private.txt', join(dir, 'private.txt'), '.env', 'out.txt', 'env.txt', 'inner/index.js']) {
    expect((await call('refund', { file })).error.code).toBe('INVALID_INPUT');
    await expect(documents.read(OPERATOR, 'refund', file)).rejects.toMatchObject({ code: 'NOT_FOUND' });
  }
  expect((await call('slip')).error.message).toContain('skill.yml');
  expect((await runtime.search.find(OPERATOR, 'money back')).map(({ id }) => id)).toContain('refund');

  const listed = await documents.list(OPERATOR);
  expect(listed.map(({ frontmatter, files: own }) => [frontmatter.name, own.map(({ path }) => path)])).toEqual([
    ['pay', ['SKILL.md', 'references/codes.md']],
    ['refund', ['SKILL.md', ...files]],
  ]);
  expect(await documents.list(OPERATOR, { limit: 1 })).toEqual([listed[0]]);
  writeFiles(dir, { 'skills/pay/references/codes.md': 'Other codes' });
  for (const { path, size, digest } of (await documents.get(OPERATOR, 'pay')).files) {
    const bytes = await documents.read(OPERATOR, 'pay', path);
    expect([size, digest]).toEqual([bytes.length, `sha256:${hash('sha256', bytes)}`]);
  }
  await expect(documents.read(OPERATOR, 'pay', 'index.js')).rejects.toMatchObject({ code: 'NOT_FOUND' });

  const stranger = { id: 'stranger', roles: [], door: 'http' };
  expect([await documents.list(stranger), await documents.get(stranger, 'pay')]).toEqual([[], undefined]);
  await runtime.releases.disable(OPERATOR, 'refund');
  await expect(documents.read(OPERATOR, 'refund', 'SKILL.md')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  expect((await runCli(dir, ['show', 'pay'])).stdout).toMatch(/\n---\n# Paying\n\nIn cents.\n$/);
});

test.skipIf(!existsSync(PUBLISHED))('loads skills that others published', async () => {
  const dir = makeProject();
  cpSync(PUBLISHED, join(dir, 'skills'), { recursive: true });
  const { catalog } = await open(dir);
  expect(catalog.entries().filter(({ broken }) => !broken)).toHaveLength(readdirSync(PUBLISHED).length);
});
