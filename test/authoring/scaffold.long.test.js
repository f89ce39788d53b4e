import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addSkills, furnish } from '../../src/authoring/scaffold/add-skills.js';
import { initProject } from '../../src/authoring/scaffold/init-project.js';
import { skillFromTemplate } from '../../src/authoring/scaffold/templates.js';
import { loadEditorSchemas } from '../../src/runtime/editor-schemas.js';
import { runCli } from '../support/cli.js';
import { makeProject } from '../support/project.js';

const hasPython = spawnSync('python3', ['--version']).status === 0;

const add = async (dir, template, id) =>
  addSkills(dir, await Promise.all(skillFromTemplate(template, id).map(furnish)));

async function expectSound(dir, ids) {
  const [checked, tested] = await Promise.all([
    runCli(dir, ['check', '--json']),
    runCli(dir, ['test', '--strict', '--json']),
  ]);
  expect(JSON.parse(checked.stdout)).toEqual({ ok: true, checked: ids.length, problems: [] });
  expect(tested.status, tested.stdout + tested.stderr).toBe(0);
  const { skills } = JSON.parse(tested.stdout);
  expect(skills.map(({ id }) => id)).toEqual(ids);
  return skills;
}

test('the templates pass check and test --strict as they are', async () => {
  const dir = join(makeProject(), 'fresh');
  // The workflow's step is the TypeScript template.
  const { status, stderr } = await runCli(dir, ['init', 'party', '--template', 'workflow']);
  expect(status, stderr).toBe(0);
  await add(dir, 'js', 'hello');
  await add(dir, 'http', 'lookup');
  const [hello] = await expectSound(dir, ['hello', 'lookup', 'party', 'party-step']);
  expect(hello.cases).toContainEqual(
    expect.objectContaining({ name: expect.stringContaining('salutation'), ok: true }),
  );
  expect(readFileSync(join(dir, 'skills/hello/README.md'), 'utf8')).toContain('| name | string | yes | Who to greet |');
});

test.skipIf(!hasPython)('so does the Python one, with its own test file', async () => {
  const dir = makeProject();
  await add(dir, 'python', 'snake');
  await expectSound(dir, ['snake']);
  const { stderr } = spawnSync('python3', ['-B', '-m', 'unittest'], {
    cwd: join(dir, 'skills/snake'),
    encoding: 'utf8',
  });
  expect(stderr).toMatch(/Ran 1 test[^]*OK/);
});

test('nothing that exists is replaced, and nothing is asked without a terminal', async () => {
  const dir = makeProject({
    'skillyard.yaml': '# mine',
    'skills/party-step/notes.txt': 'mine',
    'skills/team/old/skill.yaml': 'id: greet\ndescription: Lives elsewhere.',
  });
  expect(initProject(dir, await loadEditorSchemas())).not.toContain('skillyard.yaml');
  expect(readFileSync(join(dir, 'skillyard.yaml'), 'utf8')).toBe('# mine');
  await expect(add(dir, 'workflow', 'party')).rejects.toThrow('skills/party-step already exists');
  await expect(add(dir, 'ts', 'greet')).rejects.toThrow('in skills/team/old');
  const [bare, odd, inside] = await Promise.all([
    runCli(dir, ['new']),
    runCli(dir, ['new', '../GetWeather']),
    runCli(join(dir, 'skills/team/old'), ['new', 'inner']),
  ]);
  expect([bare.status, odd.status, inside.status]).toEqual([2, 2, 2]);
  expect(readdirSync(join(dir, 'skills/team/old'))).toEqual(['skill.yaml']);
  expect(odd.stderr).toContain('Try get-weather.');
  expect(readdirSync(join(dir, 'skills'))).toEqual(['party-step', 'team']);
});
