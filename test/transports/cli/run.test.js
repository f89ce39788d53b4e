import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, spawnCli } from '../../support/cli.js';
import { ECHO, makeProject, skill } from '../../support/project.js';

const ORDER = skill('order', ECHO, {
  side_effect: false,
  input_schema: {
    type: 'object',
    properties: {
      item: { type: 'string', description: 'What to order' },
      count: { type: 'integer' },
      gift_wrap: { type: 'boolean' },
      sizes: { type: 'array', items: { type: 'number' } },
      speed: { enum: ['slow', 'fast'] },
      version: { type: 'string' },
      priority: { type: 'integer' },
    },
    required: ['item'],
  },
});
const LARGE = skill('large', "module.exports = () => ({ text: 'x'.repeat(3e6) });");

test('flags become typed input, laid over --input', async () => {
  const flags = '--item -hat --count -2 --gift-wrap --sizes 1.5 --sizes=2 --version 007'.split(' ');
  const run = await runCli(makeProject(ORDER), ['run', 'order', '--input', '{"count":9,"speed":"fast"}', ...flags]);
  expect(run).toMatchObject({ status: 0, stderr: '' });
  expect(JSON.parse(run.stdout)).toEqual({
    item: '-hat',
    count: -2,
    gift_wrap: true,
    sizes: [1.5, 2],
    speed: 'fast',
    version: '007',
  });
});

test('a built-in flag wins over a field of its name, and says so', async () => {
  const { stdout, stderr } = await runCli(makeProject(ORDER), ['run', 'order', '--item', 'a', '--priority', '5']);
  expect(JSON.parse(stdout)).toEqual({ item: 'a' });
  expect(stderr).toContain('did not set the field "priority"');
});

test('a flag that may have meant a field is refused before a side effect', async () => {
  const properties = { priority: { type: 'integer' }, session_id: { type: 'string' } };
  const dir = makeProject(skill('ticket', ECHO, { input_schema: { type: 'object', properties } }));
  const run = (...args) => runCli(dir, ['run', 'ticket', ...args]);
  for (const [flag, field] of [
    ['--priority', 'priority'],
    ['--session-id', 'session_id'],
  ])
    expect(await run(flag, '5')).toMatchObject({ status: 2, stderr: expect.stringContaining(`field "${field}"`) });
  expect(JSON.parse((await runCli(dir, ['calls', '--json'])).stdout)).toEqual([]);
  expect(JSON.parse((await run('--priority', '5', '--input', '{"priority":1}')).stdout)).toEqual({ priority: 1 });
  expect(JSON.parse((await run('--priority', '5', '--input', '{"priority":null}')).stdout)).toEqual({});
});

test('input comes from a file or stdin as Windows saves it', async () => {
  const text = '\ufeff{\r\n  "item": "茶"\r\n}\r\n';
  const dir = makeProject(ORDER, { 'input.json': text });
  const fromFile = await runCli(dir, ['run', 'order', '--input', `@${join(dir, 'input.json')}`]);
  const fromStdin = await runCli(dir, ['--json', 'run', 'order', '--input', '-'], { stdin: text });
  expect(JSON.parse(fromFile.stdout)).toEqual({ item: '茶' });
  expect(JSON.parse(fromStdin.stdout)).toMatchObject({ ok: true, skill: 'order', output: { item: '茶' } });
});

test.each([
  ['cut-off JSON', '-', '{"item":', 2, 'not valid JSON'],
  ['an empty pipe', '-', '', 2, 'is empty'],
  ['another encoding', '-', Buffer.from('{"item":"é"}', 'latin1'), 2, 'not UTF-8'],
  ['a missing file', '@no-such-file.json', '', 2, 'cannot be read'],
  ['too much', '-', ' '.repeat(17 * 2 ** 20), 1, 'TOO_LARGE'],
])('--input refuses %s', async (_, input, stdin, status, message) => {
  const run = await runCli(makeProject(ORDER), ['run', 'order', '--input', input], { stdin });
  expect(run).toEqual({ status, stdout: '', stderr: expect.stringContaining(message) });
});

test('a failed call exits with 1: its error on stderr, or under --json its result on stdout', async () => {
  const dir = makeProject(ORDER);
  const plain = await runCli(dir, ['run', 'order', '--item', 'a', '--count', 'many']);
  expect(plain).toEqual({ status: 1, stdout: '', stderr: expect.stringMatching(/INVALID_INPUT.*count/s) });
  const json = await runCli(dir, ['run', 'ordre', '--json']);
  expect(json.status).toBe(1);
  expect(JSON.parse(json.stdout)).toMatchObject({ ok: false, error: { code: 'SKILL_NOT_FOUND' } });
});

test('help after an id comes from its schema', async () => {
  const { status, stdout } = await runCli(makeProject(ORDER), ['run', 'order', '--help']);
  expect(status).toBe(0);
  expect(stdout).toMatch(/--item <string> +What to order \(required\)/);
  expect(stdout).toMatch(/--speed .*"slow", "fast"/);
  expect(stdout).toMatch(/priority .*Give it in --input/);
});

test('logs and progress go to stderr, and debug lines only on request', async () => {
  const code = `module.exports = (input, { logger, progress, sessionId }) => {
    logger.debug('small print'); logger.warn('careful'); progress(1, 2, 'half'); return { sessionId };
  };`;
  const dir = makeProject(skill('talk', code));
  const plain = await runCli(dir, ['run', 'talk', '--session-id', 'chat-7']);
  expect(JSON.parse(plain.stdout).sessionId).toContain('chat-7');
  expect(plain.stderr).toContain('[talk] warn: careful\n');
  expect(plain.stderr).toContain('[talk] 1/2 half\n');
  expect(plain.stderr).not.toContain('small print');

  const { stderr } = await runCli(dir, ['run', 'talk', '--json', '--verbose']);
  const entries = stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(entries).toContainEqual(expect.objectContaining({ level: 'debug', skill: 'talk', message: 'small print' }));
  expect(entries).toContainEqual(
    expect.objectContaining({ data: { progress: { done: 1, total: 2, message: 'half' } } }),
  );
});

test("a skill's text carries no control sequence to the terminal, and its output loses nothing", async () => {
  const text = 'a\u001b[2J\u009b31m\rb\u202e\u0007';
  const code = `module.exports = ({ fail }, context) => {
    const text = ${JSON.stringify(text)};
    console.log(text); context.progress(1, 1, text);
    if (fail) throw new Error(text);
    return text;
  };`;
  const dir = makeProject(skill('noisy', code, { description: text }));
  const commands = ['run noisy', 'run noisy --fail', 'run noisy --help', 'list', 'list --json', 'show noisy'];
  const runs = await Promise.all(commands.map((command) => runCli(dir, command.split(' '))));
  for (const { stdout, stderr } of runs) {
    expect(stdout + stderr).toContain('[2J');
    expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  }
  expect(JSON.parse(runs[0].stdout)).toBe(text);
});

test('Ctrl-C cancels the call', async () => {
  const code = 'module.exports = (input, context) => new Promise(() => context.progress(0));';
  const { child, output, exited } = spawnCli(makeProject(skill('wait', code, { side_effect: false })), ['run', 'wait']);
  await expect.poll(() => output.stderr, { timeout: 30_000 }).toContain('[wait] 0');
  child.kill('SIGINT');
  expect(await exited).toBe(1);
  expect(output.stderr).toContain('CANCELLED');
});

test('large output arrives whole', async () => {
  const { status, stdout } = await runCli(makeProject(LARGE), ['run', 'large']);
  expect(status).toBe(0);
  expect(JSON.parse(stdout).text).toHaveLength(3e6);
});

test('a reader that leaves early is no error', async () => {
  const { child, output, exited } = spawnCli(makeProject(LARGE), ['run', 'large']);
  child.stdout.once('data', () => child.stdout.destroy());
  expect(await exited).toBe(0);
  expect(output.stderr).toBe('');
});

test.each(['kernel', 'weak'])('a skill without code neither probes a %s sandbox nor warns of it', async (sandbox) => {
  const rules = { id: 'one', description: 'Gives 1.', rules: { table: [{ output: 1 }] } };
  const dir = makeProject({ 'skills/one/skill.yaml': JSON.stringify(rules), 'skillyard.yaml': `sandbox: ${sandbox}` });
  const probes = join(dir, '.skillyard/probes');
  rmSync(probes, { recursive: true, force: true });
  expect(await runCli(dir, ['run', 'one'])).toEqual({ status: 0, stdout: '1\n', stderr: '' });
  expect(existsSync(probes)).toBe(false);
});
