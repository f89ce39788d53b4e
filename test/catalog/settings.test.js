import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { DEFAULT_SETTINGS } from '../../src/config/settings.js';
import { MARKET_DEFAULTS } from '../../src/extensions/market/defaults.js';
import { ECHO, skill, writeFiles } from '../support/project.js';
import { start, until, watching } from './open.js';

const settings = (text) => ({ 'skillyard.yaml': text });
const configured = skill('a', ECHO, {
  config_schema: { token: { type: 'string', minLength: 8 }, port: { type: 'integer', default: 80 } },
  network_policy: { allowed_hosts: ['author.example'] },
});

afterEach(() => vi.unstubAllEnvs());

test.each([{}, settings(''), settings('# nothing yet\nlimits:\n')])('%j gives the defaults', async (files) => {
  expect((await start(files)).settings.current).toEqual({ ...DEFAULT_SETTINGS, market: MARKET_DEFAULTS });
});

test.each([
  [settings('limits:\n  procesess: 3'), /skillyard.yaml:2: Unknown key.*"processes"/],
  [settings('\nsandbox: none'), /skillyard.yaml:2: .*kernel or weak/],
  [settings('cluster: { redis_url: redis://cache }'), /database_url/],
  [settings('triggers: { role: robot }'), /no role "robot"/],
  [settings('http: { allowed_origins: [app.example.com] }'), /is not an origin/],
  [settings('limits:\n  queue: ${SKILLYARD_TEST_UNSET}'), /:2: .*SKILLYARD_TEST_UNSET, which is not set/],
  [settings('sandbox: ${A:-kernel}'), /does not name a variable/],
  [{ 'skillyard.yml': 'sandbox: kernel' }, /skillyard.yml: .*Rename/],
])('%j stops the start', async (files, message) => {
  await expect(start(files)).rejects.toMatchObject({ code: 'INVALID_INPUT', message: expect.stringMatching(message) });
});

test('reads the environment, and writes none of it to disk', async () => {
  vi.stubEnv('TOKEN', 'hunter2: hunter2');
  vi.stubEnv('QUEUE', '7');
  const text = 'limits:\n  queue: ${QUEUE}\nskills:\n  a:\n    config:\n      token: ${TOKEN} $${KEPT}\n';
  const { dir, catalog, entry, settings: file } = await start(configured, settings(text));
  expect(file.current.limits.queue).toBe(7);
  expect(entry('a').skill.config).toEqual({ token: 'hunter2: hunter2 ${KEPT}', port: 80 });
  await catalog.verify();
  await entry('a').skill.code.prepare();
  await catalog.close();
  const kept = readdirSync(join(dir, '.skillyard'), { recursive: true, withFileTypes: true }).filter((item) =>
    item.isFile(),
  );
  expect(kept.length).toBeGreaterThan(2);
  for (const { parentPath, name } of kept)
    expect(readFileSync(join(parentPath, name), 'utf8')).not.toContain('hunter2');
});

test("only a server needs a chat platform's secrets", async () => {
  const unset = '${SKILLYARD_TEST_UNSET}';
  const chat = { slack: { signing_secret: unset, command: '/own' }, teams: { security_token: [unset] } };
  const files = settings(JSON.stringify({ chat }));
  const { current, problems } = (await start(files)).settings;
  expect(problems).toMatchObject([{ severity: 'warning' }, { severity: 'warning' }]);
  expect(current.chat.slack.command).toBe('/own');
  expect(JSON.stringify(current.chat)).not.toMatch(/signing_secret|security_token/);
  await expect(watching(files)).rejects.toThrow('SKILLYARD_TEST_UNSET, which is not set');
});

test('never echoes a value from the environment', async () => {
  vi.stubEnv('TOKEN', 'hunter/');
  for (const text of ['sandbox: ${TOKEN}', "skills: { a: { allowed_hosts: ['x ${TOKEN}'] } }"]) {
    const { message } = await start(settings(text)).catch((error) => error);
    expect(message).toContain('TOKEN');
    expect(message).not.toContain('hunter');
  }
  const { entry } = await start(configured, settings('skills:\n  a:\n    config:\n      token: ${TOKEN}'));
  expect(entry('a')).toMatchObject({ broken: true, skill: undefined, problems: [{ file: 'skillyard.yaml', line: 4 }] });
  expect(JSON.stringify(entry('a').problems)).not.toContain('hunter');
});

test("the operator's hosts replace the author's, even when the list is left empty", async () => {
  const { entry } = await start(configured, settings('skills:\n  a:\n    allowed_hosts:\n    # - old.example\n'));
  expect(entry('a').skill.allowedHosts).toEqual([]);
});

test('warns of settings for a skill that does not exist', async () => {
  const { catalog } = await start(skill('weather', ECHO), settings('skills:\n  wether: {}'));
  expect(catalog.problems).toMatchObject([{ severity: 'warning', line: 2, fix: 'Did you mean "weather"?' }]);
});

test('follows edits, renews only the skills concerned, and keeps the last good settings', async () => {
  const { dir, entry, logs, settings: file } = await watching(configured, skill('b', ECHO));
  const other = entry('b').skill;
  writeFiles(dir, settings('skills: { a: { config: { port: 81 } } }'));
  await until(() => expect(entry('a').skill.config.port).toBe(81));
  expect(entry('b').skill).toBe(other);

  writeFiles(dir, settings('skills: ['));
  await until(() => expect(file.problems).toHaveLength(1));
  expect(file.current.skills.a.config.port).toBe(81);
  expect(logs.at(-1)).toMatchObject({ level: 'error', message: expect.stringContaining('last good settings') });
});
