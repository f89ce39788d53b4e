import { cpSync, linkSync, readdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { testProject, testSkillFolder } from '../../src/authoring/testing/test-skill.js';
import { pythonImports } from '../../src/build/shared/python-imports.js';
import { SharedCode } from '../../src/build/shared/shared-code.js';
import { formatProblem } from '../../src/core/problem.js';
import { openRuntime } from '../../src/runtime/open-runtime.js';
import { runCli } from '../support/cli.js';
import { lendProof, makeProject, skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const json = JSON.stringify;
const manifest = (id, more = {}) => ({
  [`skills/${id}/skill.yaml`]: json({ id, description: `The ${id} skill.`, ...more }),
});
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));

const WORKSPACE = {
  'package.json': json({ workspaces: ['packages/*'] }),
  'tsconfig.base.json':
    '\ufeff{ // Shared by all.\r\n "compilerOptions": { "baseUrl": ".", "paths": { "@lib/*": ["lib/*"], }, }, }',
  'lib/rate.json': '{ "rate": 2 }',
  'lib/unused.ts': 'export const unused = 1;',
  'packages/shared/package.json': json({
    name: '@acme/shared',
    exports: { './*': { types: './dist/*.d.ts', import: './dist/*.js' } },
  }),
  'packages/shared/dist/money.js': 'export const times = () => "stale";',
  'packages/shared/src/money.ts':
    'import type { T } from "./types";\nexport const times = (a: number, b: number): number => {\n  if (a < 0) throw new Error("negative");\n  return a * b;\n};',
  'packages/shared/src/types.ts': 'export type T = 1;',
  'packages/tools/package.json': json({
    name: 'tools',
    imports: { '#unit': './src/unit.cjs' },
    dependencies: { '@acme/shared': '*', near: 'file:../../near' },
  }),
  'packages/tools/tsconfig.json': json({ extends: ['@tsconfig/node20', '../../tsconfig.base'] }),
  'packages/tools/src/unit.cjs': 'exports.unit = "c";',
  'packages/tools/src/text.ts': 'export const text = "near";',
  'packages/tools/src/price.ts': `import { times } from '@acme/shared/money';
import { rate } from '@lib/rate.json';
import { unit } from '#unit';
import near from 'near';
import { text } from './text.js';
export const other = { execute: () => 'other' };
export const price = { execute: ({ n }: { n: number }) => [times(n, rate), unit, near, text, '#unit'].join(' ') };`,
  'near/package.json': json({ name: 'near', main: 'main.js' }),
  'near/main.js': 'module.exports = "by";',
};
const PRICE = manifest('price', {
  entry: '../../../packages/tools/src/price.ts#price',
  examples: [{ input: { n: 3 }, output: '6 c by near #unit' }],
});

function workspace(...projectFiles) {
  const root = makeProject(WORKSPACE, under('agent', Object.assign({}, ...projectFiles)));
  lendProof(join(root, 'agent'));
  return { root, dir: join(root, 'agent') };
}

/** The files that a skill of one file would get, or its problems. */
async function gather(dir, code, { folder = 'skills/a', name = 'index.js', more = {} } = {}) {
  const shared = new SharedCode({ dir, limits: () => ({ code_bytes: 10_000, code_files: 50 }) });
  const own = new Map(Object.entries({ [name]: code, ...more }).map(([file, text]) => [file, Buffer.from(text)]));
  return shared.gather(folder, own, undefined).then(
    ({ files }) => [...files.keys()].filter((file) => !own.has(file)).sort(),
    ({ problems }) => problems.map(formatProblem).join('\n'),
  );
}

test('an export of the workspace is a skill, which follows edits to its helper', async () => {
  const { root, dir } = workspace(PRICE, skill('alone', 'module.exports = () => 1;'));
  const { call, runtime, logs } = await openProject(dir);
  const snapshotOf = (id) => runtime.skills.find(OPERATOR, id).code.prepare();
  expect(await call('price', { n: 3 })).toMatchObject({ output: '6 c by near #unit' });
  const [before, alone] = [await snapshotOf('price'), await snapshotOf('alone')];
  expect(readdirSync(before.path, { recursive: true }).join()).not.toMatch(/unused|types|dist/);
  await call('price', { n: -1 });
  expect(logs.map(({ message }) => message).join()).toContain('(../../../packages/shared/src/money.ts:3');

  rmSync(join(root, 'packages/shared/src'), { recursive: true });
  writeFiles(root, { 'packages/shared/src/money.ts': 'export const times = (a, b) => a + b;' });
  await until(async () => (await call('price', { n: 3 })).output?.startsWith('5'));
  writeFiles(root, { 'packages/shared/src/money.ts': 'export const times = (a, b) => a - b;' });
  await until(async () => (await call('price', { n: 3 })).output?.startsWith('1'));
  expect((await snapshotOf('price')).sourceDigest).not.toBe(before.sourceDigest);
  expect(await snapshotOf('alone')).toBe(alone);
});

test('a second start reads no skill again for the schema that it shares', async () => {
  const schema = `{ '~standard': { version: 1, vendor: 'a', validate: (value) => ({ value }), jsonSchema: { input: () => ({ type: 'object' }) } } }`;
  const dir = makeProject(manifest('a', { entry: '../../lib/a.js#a' }), {
    'lib/a.js': `export const a = { inputSchema: ${schema}, execute: () => 1 };`,
  });
  // Files that have only just changed are not trusted to show a second change.
  const written = Date.now();
  await until(() => Date.now() > written + 50);
  const first = await openProject(dir, { longLived: false });
  expect(await first.call('a')).toMatchObject({ output: 1 });
  await first.runtime.close();
  const gathering = vi.spyOn(SharedCode.prototype, 'gather');
  onTestFinished(() => gathering.mockRestore());
  const { runtime } = await openProject(dir, { longLived: false });
  expect(runtime.skills.find(OPERATOR, 'a')).toBeDefined();
  expect(gathering).not.toHaveBeenCalled();
});

test('an edit concerns only the skills that use the file, and a missing file is awaited', async () => {
  const dir = makeProject({ 'lib/a.js': '', 'lib/b.js': '' });
  const told = [];
  const limits = () => ({ code_bytes: 1000, code_files: 9 });
  const shared = new SharedCode({ dir, limits, onChange: (folders) => told.push(...folders) });
  onTestFinished(() => shared.close());
  for (const id of ['a', 'b', 'new/c'])
    await shared
      .gather(`skills/${id.at(-1)}`, new Map([['index.js', Buffer.from(`import '../../lib/${id}.js'`)]]))
      .catch(() => {});
  writeFiles(dir, { 'lib/other.js': '', 'lib/b.js': '1' });
  await until(() => told.length > 0);
  writeFiles(dir, { 'lib/new/c.js': '1' });
  await until(() => told.includes('skills/c'));
  expect(new Set(told)).toEqual(new Set(['skills/b', 'skills/c']));
});

test('is tested, and packed so that it runs where there is no workspace', async () => {
  const { root, dir } = workspace(PRICE);
  expect(await testProject({ projectDir: dir, openRuntime })).toMatchObject({ ok: true });
  const out = join(root, 'price.tgz');
  expect(await runCli(dir, ['pack', 'price', '--out', out])).toMatchObject({ status: 0 });
  const other = makeProject(skill('alone', 'module.exports = () => 1;'));
  expect(await runCli(other, ['install', out, '--yes'])).toMatchObject({ status: 0 });
  const { call } = await openProject(other, { longLived: false });
  expect(await call('price', { n: 3 })).toMatchObject({ output: '6 c by near #unit' });

  renameSync(join(other, 'skills/price'), join(other, 'skills/moved'));
  writeFiles(other, { 'lib.js': '' });
  expect(await gather(other, 'import "../../lib.js"', { folder: 'skills/moved' })).toEqual([]);
});

test('refuses what no skill is given, by any path, and names the import', async () => {
  const outside = makeProject({ 'a.js': '' });
  const { root, dir } = workspace({
    '.env': 'A=1',
    '.secret.json': '{}',
    '.skillyard/key.json': '{}',
    'conf/real.json': '{}',
    'lib/notes.txt': '',
    'lib/deep.js': 'import "../.secret.json";',
    'lib/big.js': `// ${'a'.repeat(10_000)}`,
    'lib/bare.js': 'import "undeclared";',
    'node_modules/a/index.js': '',
    'skills/got/.skillyard-foreign': '',
    'skills/got/index.js': '',
    'odd/tsconfig.json': json({ extends: '../.secret.json' }),
    'odd/a.js': 'import "b";',
  });
  symlinkSync('conf/real.json', join(dir, 'skillyard.yaml'));
  symlinkSync('../.env', join(dir, 'lib/env.js'));
  symlinkSync('../.skillyard', join(dir, 'lib/state'));
  symlinkSync(outside, join(dir, 'lib/out'));
  linkSync(join(dir, '.env'), join(dir, 'lib/hard.js'));
  const cases = {
    '.secret.json': /dotfile/,
    'lib/../.ENV': /dotfile/,
    'lib/env.js': /link to what is a dotfile/,
    'lib/state/key.json': /dot-folder/,
    'lib/hard.js': /settings/,
    'SkillYard.yaml': /settings/,
    'conf/real.json': /settings/,
    'lib/out/a.js': /outside the project/,
    '../../a.js': /outside the project/,
    'lib/notes.txt': /not JavaScript/,
    'node_modules/a': /node_modules/,
    'skills/got/index.js': /installed or generated/,
    'lib/none.js': /leads to no file/,
  };
  for (const [path, cause] of Object.entries(cases)) {
    const problem = await gather(dir, `\nimport "../../${path}";`);
    expect(problem).toMatch(cause);
    expect(problem).toContain(`index.js:2`);
    expect(problem).toContain(`"../../${path}"`);
  }
  expect(await gather(dir, 'import "../../lib/deep.js"')).toMatch(/lib\/deep.js:1.*"..\/.secret.json" is a dotfile/);
  expect(await gather(dir, 'import "../../odd/a.js"')).toMatch(/needs the tsconfig.*dotfile/);
  expect(await gather(dir, 'import "../../lib/big.js"')).toMatch(/limits.code_bytes/);
  expect(await gather(dir, 'import "../../lib/bare.js"')).toMatch(/"undeclared" is neither/);

  vi.stubEnv('HOME', root);
  onTestFinished(() => vi.unstubAllEnvs());
  expect(await gather(dir, 'import "../../../lib/unused.ts"')).toMatch(/outside the project/);
});

test('a skill from elsewhere takes nothing from outside its folder', async () => {
  const code = 'module.exports = () => require("../../lib.js");';
  const dir = makeProject(skill('a', code), { 'lib.js': 'module.exports = 1;' });
  expect(await gather(dir, code)).toEqual(['_shared/lib.js']);
  expect(await gather(dir, 'require("../../../lib.js")', { folder: 'skills/@market/a' })).toEqual([]);
  cpSync(join(dir, 'skills/a'), join(dir, 'submitted/a'), { recursive: true });
  const report = await testSkillFolder({ skillDir: join(dir, 'submitted/a'), projectDir: dir, openRuntime });
  expect(report.problems[0].message).toMatch(/outside the skill's folder/);
  writeFiles(dir, under('download', { 'skill.yaml': 'id: b\ndescription: B.\n', 'index.js': code.replace('../', '') }));
  const beside = await testSkillFolder({ skillDir: join(dir, 'download'), projectDir: dir, openRuntime });
  expect(beside.problems[0]?.message).toMatch(/outside the skill's folder/);
  for (const lock of [json({ packages: { 'skills/A': {} } }), '<<<<<<< HEAD']) {
    writeFiles(dir, { 'skillyard-lock.json': lock });
    expect(await gather(dir, code)).toEqual([]);
  }
});

test("a skill from elsewhere has no say in what the project's imports mean", async () => {
  const dir = makeProject({
    'package.json': json({ workspaces: ['skills/*', 'tools/*'] }),
    'skills/theirs/package.json': json({ name: 'money', dependencies: { left: 'npm:other@1.0.0' } }),
    'skills/theirs/.skillyard-foreign': '',
    'tools/money/package.json': json({ name: 'money' }),
    'tools/money/index.js': '',
    'lib.js': 'import "left";',
  });
  expect(await gather(dir, 'import "money"')).toEqual(['_shared/tools/money/index.js']);
  expect(await gather(dir, 'import "../../lib.js"')).toMatch(/"left" is neither a declared package/);
});

test('takes only the Python modules that are imported, and builds nothing', async () => {
  const main =
    'import secrets\nfrom acme.money import double\nfrom helpers import (\n  word as w)\n"""\nimport unused\n"""\ndef execute(input, context):\n    return [double(input["n"]), w.WORD]\n';
  const requirements = '-e ../../libs/acme  # ours\r\n';
  const dir = makeProject(manifest('py'), manifest('direct', { entry: '../../helpers/word.py#say' }), {
    'skills/py/main.py': main,
    'skills/py/requirements.txt': requirements,
    'libs/acme/setup.py': 'raise SystemExit("built")',
    'libs/acme/src/acme/__init__.py': '',
    'libs/acme/src/acme/money.py': 'from . import rate\ndef double(n):\n    return n * rate.RATE / 1\n',
    'libs/acme/src/acme/rate.py': 'RATE = 2',
    'libs/acme/src/acme/unused.py': '',
    'helpers/word.py': 'WORD = "a"\ndef say(input, context):\n    return WORD\n',
    'secrets.py': '',
    'unused.py': '',
  });
  expect(await gather(dir, main, { name: 'main.py', more: { 'requirements.txt': requirements } })).toEqual([
    'acme/__init__.py',
    'acme/money.py',
    'acme/rate.py',
    'helpers/word.py',
  ]);
  expect(await gather(dir, '', { name: 'main.py', more: { 'requirements.txt': '../../..' } })).toMatch(/outside/);
  const { call } = await openProject(dir);
  expect(await call('py', { n: 2 })).toMatchObject({ output: [4, 'a'] });
  expect(await call('direct')).toMatchObject({ output: 'a' });
  writeFiles(dir, { 'libs/acme/src/acme/rate.py': 'RATE = 3' });
  await until(async () => (await call('py', { n: 2 })).output?.[0] === 6);
});

test('reads the forms of a Python import', () => {
  const source =
    'import a.b as c, d; import e\nif x: from ..f import g, \\\n  h\nfrom .import i\n# import no\nimportant = import_module("j.k")';
  expect(pythonImports(source).map(({ level, names }) => '.'.repeat(level) + names.join('.'))).toEqual([
    'a.b',
    'd',
    'e',
    '..f.g',
    '..f.h',
    '.i',
    'j.k',
  ]);
});
