import { existsSync, readdirSync, rmSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ECHO, makeProject, writeFiles } from '../support/project.js';
import { execute, open, skillA, start } from './open.js';

const prepare = async (files) => (await start(skillA(files))).entry('a').skill.code.prepare();

describe('loads in plain Node', () => {
  const common = { 'index.js': 'module.exports = () => require("./lib").n;', 'lib/index.js': 'exports.n = 7;' };
  const esm = {
    'index.js': 'import { n } from "./n.js"; export default () => n;',
    'n.js': 'export const n = await 7;',
  };
  test.each([
    ['CommonJS', common],
    ['CommonJS under type: module', { ...common, 'package.json': '{"type":"module"}' }],
    ['sloppy CommonJS', { 'index.cjs': 'with ({ n: 07 }) module.exports = () => n;' }],
    ['ESM', esm],
    ['ESM under type: module', { ...esm, 'package.json': '\uFEFF{"type":"module"}' }],
    ['ESM under type: commonjs', { ...esm, 'package.json': '{"type":"commonjs"}' }],
    [
      'import beside module.exports',
      { 'index.js': 'import { sep } from "node:path";\nmodule.exports = () => sep.length + 6;' },
    ],
    [
      'require beside export',
      { 'index.js': 'const { n } = require("./n"); export default () => n;', 'n.ts': 'export const n: number = 7;' },
    ],
    [
      'TypeScript with every kind of import',
      {
        'index.ts': `import { a } from './a'; import { b } from './b.js'; import { c } from './my lib/天气.ts';
          import data, { d } from './data.json'; import same from './data.json' with { type: 'json' };
          import type { Context } from 'not-installed'; export * from './my lib'; enum E { One = 1 }
          export async function execute(_: Context) { return a + b + c + d + (await import('./a')).a + E.One + +(data === same); }`,
        'a.ts': 'export const a: number = 1;',
        'b.ts': 'export const b: number = 1;',
        'my lib/天气.ts': 'export { a as c } from "../a";',
        'my lib/index.ts': 'export const unused = 0;',
        'data.json': '{"d":1}',
      },
    ],
    [
      'assets and computed imports',
      {
        'skill.yaml': 'id: a\ndescription: A.\nentry: ./src/main.ts',
        'src/main.ts': `import { readFileSync } from 'node:fs'; const name = 'x';
          export default async () => +readFileSync(__dirname + '/../n.txt') + +readFileSync(new URL('../n.txt', import.meta.url))
            + (await import(\`./plugins/\${name}.mjs\`)).n;`,
        'src/plugins/x.mjs': 'export const n = 1;',
        'n.txt': '3',
      },
    ],
    [
      'text that looks like an import',
      {
        'index.ts':
          'import "./n"; const s = `\nimport "./n";\n`; const t = \'require("./n")\'; import("./n"); export default () => (s + t).length - 22;',
        'n.ts': 'export {};',
      },
    ],
    [
      'decorators, whatever tsconfig.json extends',
      {
        'tsconfig.json': '{ "extends": "../../nowhere.json", "compilerOptions": { "experimentalDecorators": true, } }',
        'index.ts':
          'let n = 0; const d = (_: object, key: string) => { n = key.length }; class A { @d seventh() {} } export default () => n;',
      },
    ],
  ])('%s', async (_, files) => {
    expect(await execute(await prepare(files))).toBe(7);
  });
});

test.each([
  [{ 'index.ts': 'import "./b";', 'b.ts': '\nconst = 1;' }, 'b.ts', 2, /Expected identifier/],
  [{ 'index.js': '\nimport "./missing.js";' }, 'index.js', 2, /not among/],
  [{ 'index.js': 'require("../shared.js");', '../shared.js': '' }, 'index.js', 1, /outside/],
  [{ 'index.js': 'import "left-pad";', 'node_modules/left-pad/index.js': '' }, 'index.js', 1, /dependencies/],
  [{ 'skill.yaml': 'id: a\ndescription: A.\nentry: ../x.js', '../x.js': '' }, 'skill.yaml', 3, /not among/],
  [{ 'index.js': ECHO, 'package.json': '{"engines":{"node":"<10"}}' }, 'package.json', undefined, /needs Node/],
  [{ 'index.js': ECHO, 'package.json': '{\n"name": "a",\n}' }, 'package.json', 3, /cannot be read/],
  [{ 'index.js': ECHO, '../../skillyard.yaml': 'limits: { code_bytes: 10 }' }, 'index.js', undefined, /code_bytes/],
])('verify finds the fault in %j', async (files, file, line, words) => {
  const { catalog, entry } = await start(skillA(files));
  await catalog.verify();
  expect(entry('a').broken).toBe(true);
  const [problem] = entry('a').problems;
  expect([problem.file, problem.line]).toEqual([`skills/a/${file}`, line]);
  expect(problem.message).toMatch(words);
});

test('holds only the skill’s own plain files', async () => {
  const dir = makeProject(
    skillA({ 'index.js': ECHO, '.env': 'A=1', 'lib/.npmrc': '', 'node_modules/x/index.js': '', 'venv/pyvenv.cfg': '' }),
    { 'outside.txt': 'secret' },
  );
  const links = { out: '../../outside.txt', env: '.env', up: '..', loop: '.', 'same.js': 'index.js' };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(dir, 'skills/a', name));
  const { entry } = await open(dir);
  const { path } = await entry('a').skill.code.prepare();
  const held = readdirSync(path, { recursive: true, withFileTypes: true });
  expect(held.map((item) => [item.name, item.isFile()])).toEqual([
    ['index.js', true],
    ['package.json', true],
    ['same.js', true],
  ]);
  expect(entry('a').problems.map(({ severity }) => severity)).toEqual(Array(4).fill('warning'));
});

test('catalogs that build at once agree on one snapshot', async () => {
  const dir = makeProject(skillA({ 'index.ts': 'export default (): number => 7;' }));
  const catalogs = await Promise.all([open(dir), open(dir), open(dir)]);
  const snapshots = await Promise.all(catalogs.map(({ entry }) => entry('a').skill.code.prepare()));
  expect(new Set(snapshots.map(({ path }) => path)).size).toBe(1);
  expect(await execute(snapshots[0])).toBe(7);
});

test('a one-shot process never serves stale code', async () => {
  const { dir, entry } = await start(skillA({ 'index.js': ECHO }));
  await entry('a').skill.code.prepare();
  writeFiles(dir, skillA({ 'index.js': 'broken(' }));
  await expect((await open(dir)).entry('a').skill.code.prepare()).rejects.toMatchObject({
    code: 'SKILL_UNAVAILABLE',
    message: expect.stringContaining('skills/a/index.js:1'),
  });
});

test('a load failure with nothing to fall back on may be tried again', async () => {
  const { entry } = await start(skillA({ 'index.js': ECHO }));
  const { code } = entry('a').skill;
  const snapshot = await code.prepare();
  expect(code.reportFailed(snapshot, { severity: 'error', file: 'skills/a/index.js', message: 'No.' })).toBe(false);
  expect([entry('a').broken, code.ready]).toEqual([true, snapshot]);
  code.reportLoaded(snapshot);
  expect(entry('a')).toMatchObject({ broken: false, problems: [] });
});

test('collects an old snapshot only once no catalog holds it', async () => {
  const holder = await start(skillA({ 'index.js': ECHO }));
  const { path } = await holder.entry('a').skill.code.prepare();
  writeFiles(holder.dir, skillA({ 'index.js': `${ECHO}\n` }));
  const sweep = async () => {
    utimesSync(join(path, '..'), 0, 0);
    rmSync(join(path, '../../.swept'), { force: true });
    const { catalog, entry } = await open(holder.dir);
    await entry('a').skill.code.prepare();
    await catalog.close();
  };
  await sweep();
  expect(existsSync(path)).toBe(true);
  await holder.catalog.close();
  await sweep();
  expect(existsSync(path)).toBe(false);
});
