import { expect, test, vi } from 'vitest';
import { ECHO, skill, writeFiles } from '../support/project.js';
import { OPERATOR, startProject } from '../support/runtime.js';

test('a pattern covers the skills that match it now, and no later one', async () => {
  const needing = (id) => skill(id, ECHO, { required_secrets: ['KEY'] });
  const { runtime, dir, call } = await startProject(
    needing('notion-read'),
    needing('notion-write'),
    needing('other'),
    skill('notion-help', ECHO),
  );
  const secrets = await runtime.secrets.ofProject();
  const state = async () => {
    const [{ grants, values }] = await secrets.list(OPERATOR);
    return { grants: grants.map((each) => each.skill), values: values.map((each) => each.skill) };
  };
  const both = ['notion-read', 'notion-write'];

  await secrets.set(OPERATOR, 'KEY', 'a-long-value', 'notion-*');
  expect(await state()).toEqual({ grants: both, values: both });
  writeFiles(dir, needing('notion-later'));
  expect((await state()).grants).toEqual(both);
  await vi.waitFor(async () => expect((await call('notion-later')).error.message).toContain('not granted'), 20_000);

  await secrets.grant(OPERATOR, 'KEY', '*');
  await secrets.revoke(OPERATOR, 'KEY', 'notion-*');
  expect(await state()).toEqual({ grants: ['other'], values: both });
  await secrets.delete(OPERATOR, 'KEY', { skill: 'notion-*' });
  expect(await state()).toEqual({ grants: ['other'], values: [] });
  await expect(secrets.grant(OPERATOR, 'KEY', 'slack-*')).rejects.toThrow('No skill that matches');
  await expect(secrets.revoke(OPERATOR, 'KEY', 'notion-*')).rejects.toThrow('not granted');
});
