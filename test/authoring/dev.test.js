import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addSkills, furnish } from '../../src/authoring/scaffold/add-skills.js';
import { skillFromTemplate } from '../../src/authoring/scaffold/templates.js';
import { runCli, spawnCli } from '../support/cli.js';
import { makeProject, writeFiles } from '../support/project.js';
import { until } from '../support/until.js';

test('dev logs each call and each reload, and keeps the types fresh', async () => {
  const dir = makeProject();
  await addSkills(dir, await Promise.all(skillFromTemplate('workflow', 'party').map(furnish)));
  const { child, output, exited } = spawnCli(dir, ['dev', '--port', '0', '--anonymous']);
  const [, url] = await until(() => /listening on (\S+)\n/.exec(output.stdout));
  const call = (id, input) =>
    fetch(`${url}/v1/skills/${id}/call`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ input }),
    }).then((response) => response.json());
  let read = 0;
  const logged = async (pattern) => {
    const match = await until(() => pattern.exec(output.stderr.slice(read)));
    read += match.index + match[0].length;
  };
  const file = (name) => readFileSync(join(dir, 'skills/party-step', name), 'utf8');
  const save = (name, text) => writeFiles(dir, { [`skills/party-step/${name}`]: text });

  await call('party', { names: ['World'] });
  await logged(/\[party-step\] call ok in [\d.]+ ms \(anonymous, nested\)/);
  expect(output.stderr).toContain('[party-step] greeting World');
  await call('party-step', { nam: 'World' });
  await logged(/\[party-step\] warn: call INVALID_INPUT .*Did you mean "name"/);
  expect(output.stderr).toMatch(/\[party\] call ok in [\d.]+ ms \(anonymous, http\)/);

  save('index.ts', 'const = ;');
  await logged(/party-step\/index\.ts:1: [^]*not reloaded: the last code that loaded still serves/);
  save('index.ts', 'type A = {\n  a: 1;\n};\n\nexport default () => {\n  throw new Error("boom");\n};\n');
  await logged(/\[party-step\] reloaded\n/);
  await call('party-step', { name: 'World' });
  await logged(/at .*index\.ts:6:\d+[^]*call SKILL_EXECUTION_FAILED .*3 attempts\): boom/);

  save('skill.yaml', file('skill.yaml').replace('Who to greet', 'The guest'));
  await logged(/wrote \.skill\.d\.ts\n[^]*\[party-step\] reloaded\n/);
  expect(file('.skill.d.ts')).toContain('/** The guest */');
  rmSync(join(dir, 'skills/party'), { recursive: true });
  await logged(/\[party\] removed/);

  child.kill('SIGTERM');
  expect(await exited).toBe(0);
  expect(output.stderr.match(/\[party-step\] reloaded/g)).toHaveLength(2);
});

test("dev refuses a cluster's project before it connects", async () => {
  const cluster = "cluster: { database_url: 'postgres://127.0.0.1:1/x', redis_url: 'redis://127.0.0.1:1' }";
  expect(await runCli(makeProject({ 'skillyard.yaml': cluster }), ['dev', '--port', '0'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('would publish each edit'),
  });
});
