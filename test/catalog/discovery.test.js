import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { ECHO, makeProject, ROOT, skill, writeFiles } from '../support/project.js';
import { open, runNode, skillA, start } from './open.js';

test('finds skills three deep, in order of id and version', async () => {
  const { catalog } = await start(
    skill('b', ECHO, { version: '1.10.0' }, 'x/y/b'),
    skill('b', ECHO, { version: '1.9.0' }, 'z'),
    skill('constructor', ECHO),
    skill('a', ECHO, {}, 'z/inner'),
    skill('ignored', ECHO, {}, 'z/node_modules/ignored'),
    skill('ignored', ECHO, {}, '.trash'),
  );
  const listed = catalog.entries().map(({ id, version, broken }) => [id, version, broken]);
  expect(listed).toEqual([
    ['a', '0.0.0', false],
    ['b', '1.9.0', false],
    ['b', '1.10.0', false],
    ['constructor', '0.0.0', false],
  ]);
  expect(catalog.versionsOf('nope')).toEqual([]);
  expect(catalog.problems).toEqual([]);
});

test('shows every broken skill beside the good one', async () => {
  const { catalog } = await start(skill('good', ECHO), skill('twin', ECHO), skill('twin', ECHO, {}, 'twin-copy'), {
    'skills/empty/skill.yaml': '',
    'skills/huge/skill.yaml': '#'.repeat(1024 * 1024 + 1),
    'skills/prose/SKILL.md': '---\nname: prose\n---',
    'skills/bare/skill.yaml': 'id: bare\ndescription: A.',
  });
  expect(catalog.entries().map(({ id, broken, problems }) => [id, broken, problems[0]?.message])).toEqual([
    ['bare', true, 'The skill has no code.'],
    ['empty', true, '"id" is missing.'],
    ['good', false, undefined],
    ['huge', true, expect.stringContaining('limits.manifest_bytes')],
    ['prose', true, '"description" is missing.'],
    ['twin', true, 'twin@0.0.0 is also in skills/twin-copy.'],
    ['twin', true, 'twin@0.0.0 is also in skills/twin.'],
  ]);
});

test('reports what was meant as a skill', async () => {
  const { catalog } = await start(skill('deep', ECHO, {}, `${'a/'.repeat(16)}d`), {
    'skills/one/skill.yml': '',
    'skills/two/Skill.yaml': '',
    'skills/three/index.js': ECHO,
    'skills/skill.yaml': '',
  });
  expect(catalog.entries()).toEqual([]);
  expect(catalog.problems.map(({ file }) => file).sort()).toEqual([
    `skills/${'a/'.repeat(16)}d/skill.yaml`,
    'skills/one/skill.yml',
    'skills/skill.yaml',
    'skills/three',
    'skills/two/Skill.yaml',
  ]);
});

test('warns of a fallback that does not exist', async () => {
  const { entry } = await start(skill('a', ECHO, { side_effect: false, fallback_skill_id: 'b' }));
  expect(entry('a')).toMatchObject({ broken: false, problems: [{ severity: 'warning', line: 4 }] });
});

test('follows a linked skill folder, but not a manifest that is a link to elsewhere', async () => {
  const dir = makeProject(skill('linked', ECHO, {}, '../elsewhere'), { 'skills/thief/index.js': ECHO });
  symlinkSync('../elsewhere', join(dir, 'skills/linked'));
  symlinkSync('../../elsewhere/skill.yaml', join(dir, 'skills/thief/skill.yaml'));
  const { entry } = await open(dir);
  expect((await entry('linked').skill.code.prepare()).entry).toBe('index.js');
  expect(entry('thief').problems[0].message).toContain('link');
});

test('a second start loads no parser, validator or compiler, yet sees an edit', async () => {
  const manifest = { config_schema: { port: { type: 'integer', default: 80 } }, timeout_ms: 1111 };
  const dir = makeProject(skill('a', ECHO, manifest), skill('bad', 'syntax error('));
  const url = (file) => JSON.stringify(pathToFileURL(join(ROOT, 'dist', file)));
  const hooks = `import { writeSync } from 'node:fs';
    export function resolve(name, context, next) { writeSync(2, name + '\\n'); return next(name, context); }`;
  const program = `
    (await import('node:module')).register('data:text/javascript,' + encodeURIComponent(${JSON.stringify(hooks)}));
    const options = { dir: '.', stateDir: '.skillyard', log() {}, watch: false };
    const settings = await (await import(${url('config/settings-file.js')})).openSettings(options);
    const { KINDS: kinds } = await import(${url('kinds/kinds.js')});
    const catalog = await (await import(${url('catalog/catalog.js')})).openCatalog({ ...options, kinds, settings });
    await catalog.verify();
    const [a, bad] = catalog.entries();
    await a.skill.code.prepare();
    console.log(a.skill.manifest.timeout_ms, a.skill.config.port, bad.broken);
    await catalog.close();`;
  const run = () => runNode(['--input-type=module', '-e', program], { cwd: dir });
  const heavy = /^(yaml|zod|ajv|esbuild)\b/m;
  expect((await run()).stderr).toMatch(heavy);
  const second = await run();
  expect(second.stdout).toBe('1111 80 true\n');
  expect(second.stderr).not.toMatch(heavy);
  writeFiles(dir, skill('a', ECHO, { ...manifest, timeout_ms: 2222 }));
  expect((await run()).stdout).toBe('2222 80 true\n');
});

test('a damaged cache is made again', async () => {
  const { dir } = await start(skillA({ 'index.js': ECHO }));
  writeFileSync(join(dir, '.skillyard/cache/manifests.json'), '{"build":');
  expect((await open(dir)).entry('a').broken).toBe(false);
});
