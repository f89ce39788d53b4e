import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ECHO, makeProject, skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';

const ALL = 'roles:\n  all: { allow: ["*"] }\n';
const DENYING = `${ALL}  contractor:\n    deny:\n      - salary\n`;
const HOLDER = { id: 'someone', roles: ['all', 'contractor'], door: 'http' };
const settings = (text) => ({ 'skillyard.yaml': text });
const reads = ({ runtime }) => runtime.skills.find(HOLDER, 'salary') !== undefined;
const said = ({ logs }, words) => logs.some(({ message }) => message.includes(words));
const startOnce = async (dir) => (await openProject(dir, { longLived: false })).runtime.close();

test('a renamed role goes on denying, also after a restart, until it is retired', async () => {
  const first = await startProject(skill('salary', ECHO), settings(DENYING));
  await first.runtime.access.tokens.create(OPERATOR, { user: 'someone', roles: HOLDER.roles });
  writeFiles(first.dir, settings(DENYING.replace('contractor', 'contractors')));
  await until(() => said(first, 'write "contractor: {}"'));
  expect(reads(first)).toBe(false);
  await first.runtime.close();

  const second = await openProject(first.dir);
  expect([reads(second), said(second, 'write "contractor: {}"')]).toEqual([false, true]);
  await second.runtime.close();
  for (const text of [`${ALL}  contractor: {}\n`, ALL]) {
    writeFiles(first.dir, settings(text));
    await startOnce(first.dir);
  }
  expect(reads(await openProject(first.dir))).toBe(true);
});

test('a reload that drops a restriction waits for its writer and is logged, whatever else changed', async () => {
  const project = await startProject(skill('salary', ECHO), settings(DENYING));
  writeFiles(project.dir, settings(`# first\n${DENYING.slice(0, -4)}`));
  await until(() => said(project, 'breaks off'));
  expect(reads(project)).toBe(false);

  const writtenAt = performance.now();
  writeFiles(project.dir, settings(`# second\n${ALL}  contractor: {}\n`));
  await until(() => reads(project));
  expect(performance.now() - writtenAt).toBeGreaterThan(2500);
  expect(said(project, 'no longer holds roles.contractor.deny "salary"')).toBe(true);
});

test('a start refuses blank or missing settings only where the last ones restricted something', async () => {
  const dir = makeProject(settings(''));
  for (const text of ['', ALL, '', `${ALL}access: { anonymous_role: all }\n`]) {
    writeFiles(dir, settings(text));
    await startOnce(dir);
  }
  writeFiles(dir, settings('# rendered\n'));
  await expect(startOnce(dir)).rejects.toThrow(/is empty.*anonymous_role.*write \{\}/s);
  rmSync(join(dir, 'skillyard.yaml'));
  await expect(startOnce(dir)).rejects.toThrow(/is gone.*write \{\}/s);
  for (const text of ['{}', '']) {
    writeFiles(dir, settings(text));
    await startOnce(dir);
  }
});

test('a skill that loses a manifest with safeguards is not served as instructions', async () => {
  const manifests = { open: {}, private: { auth_required: true }, gated: { approval_required: true } };
  const files = Object.entries(manifests).map(([id, manifest]) => ({
    ...skill(id, ECHO, manifest),
    [`skills/${id}/SKILL.md`]: `---\nname: ${id}\ndescription: Tells how.\n---\nThe steps.\n`,
  }));
  const { dir, runtime, call } = await startProject(...files);
  for (const id of Object.keys(manifests)) rmSync(join(dir, 'skills', id, 'skill.yaml'));
  await until(() => runtime.skills.find(OPERATOR, 'open')?.traits.manualOnly);
  for (const id of ['private', 'gated']) {
    await until(() => !runtime.skills.find(OPERATOR, id));
    expect((await call(id)).error).toMatchObject({
      code: 'SKILL_UNAVAILABLE',
      message: expect.stringMatching(/is gone/),
    });
  }
  writeFiles(dir, files[1]);
  await until(() => runtime.skills.find(OPERATOR, 'private')?.manifest.auth_required);
});
