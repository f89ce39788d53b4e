import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ECHO, skill, writeFiles } from '../../../support/project.js';
import { OPERATOR, startProject } from '../../../support/runtime.js';
import { CONFIG, SCHEMAS } from './support.js';

const SKILLS = Object.entries(SCHEMAS).map(([id, schemas]) => skill(id, ECHO, schemas));
const ANALYST = { id: 'u1', roles: ['analyst'], door: 'chat' };
const SLOWLY = { timeout: 30_000 };

test('commands follow roles, the file and the skills', async () => {
  const { runtime, dir, logs } = await startProject(...SKILLS, {
    'cli-config.yaml': CONFIG,
    'skillyard.yaml': 'roles: { analyst: { allow: [convert] } }',
  });
  const { commands } = runtime;
  const read = (line, caller = ANALYST) => commands.interpret(caller, line, { prefix: '/' });
  const problems = async () => (await commands.problems()).map(({ line, message }) => `${line}: ${message}`).join('\n');
  const save = (config) => writeFiles(dir, { 'cli-config.yaml': config });

  expect((await commands.list(ANALYST)).map(({ name }) => name)).toEqual(['rate']);
  expect(await commands.list()).toHaveLength(7);
  for (const line of ['help', 'weather --help', 'wether', 'help jira', 'jira create']) {
    expect((await read(line)).text).not.toMatch(/\/weather|\/jira|forecast|Issues/);
  }
  expect(await read('weather city:Oslo')).toMatchObject({ kind: 'unknown' });

  save(CONFIG.replace('[from, to]', '[to, from]'));
  await expect.poll(async () => (await read('rate a b')).input, SLOWLY).toEqual({ to: 'a', from: 'b' });

  save('commands: [');
  await expect.poll(problems, SLOWLY).toContain('not valid YAML');
  expect((await read('rate a b')).input).toEqual({ to: 'a', from: 'b' });
  expect(logs.filter(({ message }) => message.includes('not valid YAML'))).toHaveLength(1);

  save(`${CONFIG.replace('[from, to]', '[form, to]')}  - { name: lost, skill_id: konvert }`);
  await expect.poll(problems, SLOWLY).toMatch(/^2: .* no field "form".\n18: There is no skill "konvert"/);
  expect((await read('rate a b')).input).toEqual({ to: 'a', from: 'b' });
  expect(await read('lost')).toMatchObject({ kind: 'unknown' });
  expect(await read('lost', OPERATOR)).toMatchObject({ unavailable: true });

  const properties = { source: { type: 'string' }, to: { type: 'string' } };
  writeFiles(dir, skill('convert', ECHO, { input_schema: { type: 'object', properties } }));
  await expect.poll(() => read('rate a b'), SLOWLY).toMatchObject({ unavailable: true });
  expect((await read('rate a b')).text).not.toContain('cli-config.yaml');
  expect((await read('rate a b', OPERATOR)).text).toContain('cli-config.yaml:2');

  rmSync(join(dir, 'cli-config.yaml'));
  await expect.poll(async () => (await commands.problems())[0]?.message, SLOWLY).toBe('The file is gone.');
  expect(await commands.list()).not.toEqual([]);
  writeFiles(dir, { 'cli-config.yaml': '{}' });
  await expect.poll(() => commands.list(), SLOWLY).toEqual([]);
});
