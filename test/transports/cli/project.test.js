import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.js';
import { CLI, ECHO, makeProject, skill } from '../../support/project.js';

const SKILLS = {
  ...skill('echo', ECHO, { side_effect: false, tags: ['text'] }),
  ...skill('typo', ECHO, { timeout: 5 }),
};

test.each([
  ['lsit', 'Did you mean list?'],
  ['run', 'Name the skill first'],
  ['run echo --priority high', 'Give a number'],
  ['serve --port 70000', '0 to 65535'],
  ['serve --host=', 'Give an address'],
  ['rollout echo@1.0.0', '--percent'],
  ['calls settle x', '--succeeded'],
  ['calls settle x --failed --output 1', 'cannot be used with'],
])('"%s" is wrong usage', async (line, message) => {
  const run = await runCli(makeProject(), line.split(' '));
  expect(run).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(message) });
});

test('list shows broken skills with their problems, and narrows by tag', async () => {
  const dir = makeProject(SKILLS);
  const plain = await runCli(dir, ['list']);
  expect(plain.status).toBe(0);
  expect(plain.stdout).toMatch(/^echo +0\.0\.0 +ready +The echo skill.*\ntypo .*broken/m);
  expect(plain.stderr).toContain('skills/typo/skill.yaml:3');
  const tagged = await runCli(dir, ['list', '--json', '--tags', 'other, text']);
  expect(JSON.parse(tagged.stdout)).toMatchObject([{ id: 'echo', version: '0.0.0', status: 'ready' }]);
});

test('--dir works before the command too', async () => {
  const { stdout } = await runCli(makeProject(), ['--dir', makeProject(SKILLS), 'show', 'echo']);
  expect(stdout).toMatch(/^id: echo\n.*^side_effect: false$/ms);
});

test("a command in a skill's folder names the project, and leaves nothing there", () => {
  const dir = makeProject({ ...SKILLS, 'skillyard.yaml': '' });
  const cwd = join(dir, 'skills/echo');
  const before = readdirSync(cwd);
  const runThere = (...args) => spawnSync(process.execPath, [CLI, ...args], { cwd, encoding: 'utf8' });
  for (const args of [['run', 'echo'], ['test'], ['new', 'other']])
    expect(runThere(...args)).toMatchObject({ status: 2, stderr: expect.stringContaining(`the skills of ${dir}.`) });
  expect(readdirSync(cwd)).toEqual(before);
  expect(runThere('show', 'echo', '--dir', '../..').status).toBe(0);
});

test('check fails for an error, and passes for a sound skill', async () => {
  const dir = makeProject(SKILLS);
  const all = await runCli(dir, ['check']);
  expect(all.status).toBe(1);
  expect(all.stdout).toMatch(/^error: skills\/typo\/skill.yaml:3: .*timeout_ms.*Checked 2 skills: 1 error/ms);
  const one = await runCli(dir, ['check', 'echo', '--json']);
  expect(one.status).toBe(0);
  expect(JSON.parse(one.stdout)).toMatchObject({ ok: true, checked: 1 });
});

test('doctor passes here, and fails for broken settings', async () => {
  const sound = await runCli(makeProject(skill('echo', ECHO)), ['doctor']);
  expect(sound).toMatchObject({ status: 0, stdout: expect.stringMatching(/^ok /) });
  const broken = await runCli(makeProject({ 'skillyard.yaml': 'limitz: {}' }), ['doctor', '--json']);
  expect(broken.status).toBe(1);
  expect(JSON.parse(broken.stdout)).toContainEqual(expect.objectContaining({ ok: false }));
});

test('broken settings stop a command, with nothing on the stdout of mcp', async () => {
  const run = await runCli(makeProject({ 'skillyard.yaml': 'limitz: {}' }), ['mcp', '--json']);
  expect(run).toEqual({ status: 1, stdout: '', stderr: expect.stringContaining('limitz') });
});
