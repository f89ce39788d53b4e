import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { appManifest } from '../../../src/extensions/chat/platforms/slack/app-manifest.js';
import { runCli } from '../../support/cli.js';
import { ECHO, makeProject, skill, writeFiles } from '../../support/project.js';

const INPUT = { type: 'object', properties: { from: { type: 'string' } }, required: ['from'] };

test('chat manifest describes the commands for either mode, and refuses a broken file', async () => {
  const subcommands = ['create', 'close'].map((name) => ({ name, skill_id: 'echo' }));
  const commands = [
    { name: 'rate', description: 'Rates: "today"', skill_id: 'echo', args: ['from'] },
    { name: 'jira', subcommands },
    { name: 'remind', skill_id: 'echo' },
  ];
  const dir = makeProject(skill('echo', ECHO, { input_schema: INPUT }), { 'cli-config.yaml': stringify({ commands }) });
  const manifest = (...flags) => runCli(dir, ['chat', 'manifest', ...flags]);
  const url = 'https://skills.example.com/yard/chat/slack';

  const webhook = await manifest('--url', 'https://skills.example.com/yard/');
  expect(parse(webhook.stdout)).toMatchObject({
    features: {
      slash_commands: [
        { command: '/skillyard', url },
        { command: '/rate', url, description: 'Rates: "today"', usage_hint: '<from>', should_escape: true },
        { command: '/jira', url, usage_hint: 'create | close' },
      ],
    },
    settings: { socket_mode_enabled: false, interactivity: { is_enabled: true, request_url: url } },
  });
  expect(webhook.stderr).toContain('People type "/skillyard remind"');

  writeFiles(dir, {
    'cli-config.yaml': 'commands: [{ name: rate }]',
    'skillyard.yaml': 'chat: { slack: { app_token: x, command: yard } }',
  });
  const [socket, broken, neither, plain] = await Promise.all([
    manifest('--socket', '--single', '--json'),
    manifest('--socket'),
    manifest(),
    manifest('--url', 'http://skills.example.com'),
  ]);
  expect(JSON.parse(socket.stdout)).toMatchObject({
    features: { slash_commands: [{ command: '/yard' }] },
    settings: { socket_mode_enabled: true },
  });
  expect(socket.stdout).not.toContain('url');
  expect(broken).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('cli-config.yaml:1') });
  expect([neither.status, plain.status]).toEqual([2, 2]);
});

test("a manifest keeps within Slack's limits", () => {
  const names = ['汇率', 'x'.repeat(32), 'skillyard', ...Array.from({ length: 30 }, (_, index) => `c${index}`)];
  const listings = names.map((name) => ({ name, description: '😀'.repeat(2000), usage: 'u'.repeat(2000) }));
  const { manifest, leftOut } = appManifest(listings, { name: 'Skillyard', command: '/skillyard' });
  const commands = manifest.features.slash_commands;
  expect(commands).toHaveLength(25);
  expect(leftOut.map(({ name }) => name)).toEqual([...names.slice(0, 3), ...names.slice(-6)]);
  expect(commands[1].description).toBe(`${'😀'.repeat(49)}…`);
  expect(commands[1].usage_hint).toHaveLength(1000);
});
