import { execFile, spawnSync } from 'node:child_process';
import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { BUILT_IN_COMMANDS } from '../../../../src/extensions/chat/commands/built-in.js';
import { SCRIPTS } from '../../../../src/transports/cli/completion/scripts.js';
import { runCli } from '../../../support/cli.js';
import { CLI, ECHO, makeProject, skill, writeFiles } from '../../../support/project.js';
import { CONFIG, SCHEMAS } from './support.js';

const SKILLS = Object.entries(SCHEMAS).map(([id, schemas]) => skill(id, ECHO, schemas));
const has = (shell) => spawnSync(shell, ['--version']).status === 0;

test('a configured command is a command of the program', async () => {
  const file = { type: 'object', properties: { doc: { type: 'string', format: 'file' }, to: { type: 'string' } } };
  const dir = makeProject(...SKILLS, skill('send', ECHO, { input_schema: file }), {
    'cli-config.yaml': `${CONFIG}  - { name: list, skill_id: convert }\n  - { name: send, skill_id: send, args: [doc, to] }`,
  });
  const run = (line) => runCli(dir, line.split(' '));
  expect(await run('rate USD CNY --idempotency-key k')).toMatchObject({ status: 0, stdout: '1 USD in CNY\n' });
  const [again, weather, usage, invalid, help, listing, sent, check] = await Promise.all(
    [
      '--json rate to:CNY USD --idempotency-key k',
      'weather --city=Oslo --verbose',
      'jira craete',
      'rate a b --amount lots --json',
      'help jira bug',
      '--help',
      `send @${join(dir, 'cli-config.yaml')} @kim --verbose`,
      'check',
    ].map(run),
  );
  expect(JSON.parse(again.stdout)).toMatchObject({ ok: true, replayed: true, output: { amount: 1 } });
  expect(weather.stdout).toBe('city: Oslo\nunit: celsius\nverbose: yes\n');
  expect(usage).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining('Did you mean create?') });
  expect([invalid.status, JSON.parse(invalid.stdout).error.code]).toEqual([1, 'INVALID_INPUT']);
  expect(help).toMatchObject({ status: 0, stdout: expect.stringContaining('Usage: skillyard jira bug <summary...>') });
  expect(listing.stdout).toMatch(/weather .* The forecast for a city/);
  expect(sent.stdout).toMatch(/^doc: skillyard-file:\w+\nto: @kim\n$/);
  expect(check).toMatchObject({ status: 0, stdout: expect.stringContaining('warning: cli-config.yaml:18:') });
});

test('a broken file stops only its own commands', async () => {
  const dir = makeProject({ 'cli-config.yaml': 'commands:\n  - nmae: rate' });
  const [rate, list, names] = await Promise.all([
    runCli(dir, ['rate']),
    runCli(dir, ['list']),
    promisify(execFile)(process.execPath, [CLI, '__complete', '--', ''], { cwd: dir }),
  ]);
  expect(rate).toMatchObject({ status: 1, stderr: expect.stringContaining('cli-config.yaml:2:') });
  expect(list.status).toBe(0);
  expect(BUILT_IN_COMMANDS).toEqual(expect.arrayContaining(names.stdout.trim().split('\n')));
  expect(names.stdout).toContain('serve\n');
});

const TRAP = '$(touch ran) `touch ran`';

/** Runs `script` in a project where `skillyard` is on the path, and gives the lines that it printed. */
async function inShell(shell, script) {
  const dir = makeProject(...SKILLS, {
    'cli-config.yaml': `${CONFIG}  - { name: pick, skill_id: anything, args: [{ name: it, choices: ['${TRAP}'] }] }`,
  });
  writeFiles(dir, { 'bin/skillyard': `#!/bin/sh\nexec '${process.execPath}' '${CLI}' "$@"` });
  chmodSync(join(dir, 'bin/skillyard'), 0o755);
  const env = { ...process.env, HOME: dir, PATH: `${dir}/bin:${process.env.PATH}` };
  const { stdout } = await promisify(execFile)(shell, ['-c', `${SCRIPTS[shell]}\n${script}`], { cwd: dir, env });
  expect(existsSync(join(dir, 'ran'))).toBe(false);
  return stdout.trim().split('\n');
}

test.skipIf(!has('bash'))('bash completes commands, options, choices and ids, and runs none of them', async () => {
  const script = `tab() { COMP_LINE="skillyard $1"; COMP_POINT=\${#COMP_LINE}; _skillyard skillyard "$2"; echo "\${COMPREPLY[*]}"; }
    tab 'jira ' ''; tab 'weather --unit=f' f; tab 'run con' con; tab 'run convert --a' --a
    tab 'pick ' '' > /dev/null; eval "echo \${COMPREPLY[0]}"`;
  expect(await inShell('bash', script)).toEqual(['create bug mine', 'fahrenheit', 'convert', '--amount --async', TRAP]);
});

test.skipIf(!has('fish'))('so does fish', async () => {
  const script = `complete -C 'skillyard weather --unit f'; complete -C 'skillyard pick '`;
  expect(await inShell('fish', script)).toEqual(['fahrenheit', TRAP]);
});
