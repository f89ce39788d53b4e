import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, startServer } from '../support/cli.js';
import { ECHO, makeProject, skill, writeFiles } from '../support/project.js';
import { OPERATOR, startProject } from '../support/runtime.js';
import { start, until, watching } from './open.js';

const PURE = { side_effect: false };
const workflow = (id, ref, rest = '') => ({
  [`skills/${id}/skill.yaml`]: `id: ${id}\ndescription: A.\nsteps:\n  - id: one\n    skill: ${ref}\n${rest || 'output: done\n'}`,
});
const gives = (field) => ({
  ...PURE,
  output_schema: { type: 'object', properties: { [field]: { type: 'number' } }, additionalProperties: false },
});
const said = (entry) =>
  entry.problems.map(({ severity, line, message, fix }) => `${severity} ${line} ${message} ${fix}`);

test('checks skills against each other', async () => {
  const { entry } = await start(
    skill('pure', ECHO, { ...PURE, version: '1.0.0' }),
    skill('pay', ECHO, { emits: ['paid'] }),
    skill('guarded', ECHO, { ...PURE, approval_required: true }),
    skill('typo', ECHO, { dependencies: ['pure', 'puer'] }),
    skill('too-new', ECHO, { dependencies: ['pure@^2'] }),
    skill('ping', ECHO, { dependencies: ['pong'] }),
    skill('pong', ECHO, { dependencies: ['ping'] }),
    skill('beside', ECHO, { dependencies: ['ping', 'pure@1.0.0'] }),
    skill('liar', ECHO, { ...PURE, dependencies: ['pay'] }),
    skill('backed', ECHO, { ...PURE, fallback_skill_id: 'pay' }),
    skill('misled', ECHO, { ...PURE, dependencies: ['backed'] }),
    skill('stuck', ECHO, { ...PURE, fallback_skill_id: 'guarded' }),
    skill('listener', ECHO, { triggers: ['paid', 'paidd'] }),
    workflow('lost', 'constructor'),
  );
  const expected = {
    typo: /^error 5 .*"puer".*Did you mean "pure"/,
    'too-new': /^error 4 .*pure@\^2.*only 1\.0\.0/,
    ping: /^warning 4 "pong" leads back to "ping"/,
    liar: /^error 3 .*untrue.*pay/,
    backed: /^warning 4 .*its fallback "pay" has/,
    misled: /^error 3 .*untrue.*backed/,
    stuck: /^warning 4 .*needs approval/,
    listener: /^warning 5 No skill emits "paidd"/,
    lost: /^error 5 .*"constructor", which does not exist/,
  };
  for (const [id, words] of Object.entries(expected)) {
    expect(said(entry(id))).toEqual([expect.stringMatching(words)]);
    expect(entry(id).broken).toBe(said(entry(id))[0].startsWith('error'));
  }
  expect(said(entry('beside'))).toEqual([]);
});

test("follows a workflow's effects and types through edits to its steps", async () => {
  const { entry, dir } = await watching(
    skill('leaf', ECHO, gives('n')),
    skill('other', ECHO),
    workflow('inner', 'leaf', "output:\n  value: '${steps.one.n}'\n"),
    workflow('outer', 'inner'),
  );
  const first = entry('outer').skill;
  expect(first.manifest).toMatchObject({ kind: 'steps', side_effect: false, dependencies: ['inner'] });
  await expect(first.code.prepare()).resolves.toBe(first.code.ready);

  writeFiles(dir, skill('other', ECHO, { version: '2.0.0' }));
  await until(() => expect(entry('other').version).toBe('2.0.0'));
  expect(entry('outer').skill).toBe(first);

  writeFiles(dir, skill('leaf', ECHO, { ...gives('m'), version: '2.0.0', side_effect: true }, 'leaf-2'));
  await until(() => expect(entry('outer').skill.manifest.side_effect).toBe(true));
  expect(first.manifest.side_effect).toBe(false);
  expect(said(entry('inner'))).toEqual([expect.stringMatching(/^warning 7 Whenever leaf@2\.0\.0 is current/)]);

  rmSync(join(dir, 'skills/leaf'), { recursive: true });
  await until(() => expect(entry('inner').problems).toMatchObject([{ severity: 'error', line: 7 }]));
  expect(entry('inner').skill).toBeUndefined();

  writeFiles(dir, skill('leaf', ECHO, gives('n'), 'leaf-2'));
  await until(() => expect(entry('outer').skill.manifest.side_effect).toBe(false));
  expect(said(entry('inner'))).toEqual([]);
});

const SHOP = [
  skill('stock', ECHO, { ...PURE, fallback_skill_id: 'cached' }),
  skill('cached', ECHO, PURE),
  skill('charge', ECHO, { dependencies: ['stock'], emits: ['paid'], auth_required: true }),
  skill('mail', ECHO, { triggers: ['paid'] }),
  workflow('order', 'charge'),
];

test('draws what a skill needs and what needs it', async () => {
  const dir = makeProject(...SHOP);
  const { stdout } = await runCli(dir, ['show', 'charge', '--graph']);
  expect(stdout).toBe(`charge@0.0.0
Needs:
  stock@0.0.0 (dependency)
    cached@0.0.0 (fallback)
Needed by:
  mail@0.0.0 (event paid)
  order@0.0.0 (step one)
`);
  const { request } = await startServer(dir);
  const { body } = await request('GET', '/v1/skills/mail/graph?format=mermaid');
  expect(body.needs[0]).toEqual({ from: 'mail@0.0.0', to: 'charge@0.0.0', kind: 'event', label: 'paid' });
  expect(body.drawing).toMatch(/^flowchart LR\n {2}n0\["mail@0.0.0"\][^]*n1 -\.->\|"event paid"\| n0/);
  expect((await request('GET', '/v1/skills/nope/graph')).status).toBe(404);
});

test('leaves out of a graph what the caller may not see', async () => {
  const { runtime } = await startProject(...SHOP, {
    'skillyard.yaml': 'roles: { clerk: { allow: ["*"], deny: [charge] } }',
  });
  const clerk = { id: 'clerk', roles: ['clerk'], door: 'http' };
  expect(runtime.graphs.of(OPERATOR, 'stock').needed_by).toHaveLength(3);
  expect(runtime.graphs.of(clerk, 'stock')).toMatchObject({ needs: [{ to: 'cached@0.0.0' }], needed_by: [] });
  expect(() => runtime.graphs.of(clerk, 'charge')).toThrow(/no skill/);
});

test('check advises on an unstated side_effect, and fails where there is no skills folder', async () => {
  const [some, none] = await Promise.all([
    runCli(makeProject(skill('silent', ECHO), skill('plain', ECHO, { side_effect: true })), ['check']),
    runCli(makeProject(), ['check']),
  ]);
  expect(some).toMatchObject({ status: 0, stderr: expect.stringMatching(/in silent\. .*allows retries/) });
  expect(none).toMatchObject({ status: 1, stdout: expect.stringContaining('--dir') });
});
