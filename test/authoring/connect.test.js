import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { CLIENTS } from '../../src/authoring/connect/clients.js';
import { connect } from '../../src/authoring/connect/connect.js';
import { readConfig } from '../../src/authoring/mcp/config/read-config.js';
import { runCli } from '../support/cli.js';
import { ECHO, makeProject, skill } from '../support/project.js';

function fileOf(client, text) {
  const dir = makeProject(text === undefined ? {} : { config: text });
  const file = join(dir, 'config');
  const server = { name: 'skillyard', command: '/bin/node', script: '/lib/skillyard.cjs', dir, options: {} };
  return {
    dir,
    run: (more) => connect(CLIENTS[client], file, { ...server, ...more }),
    text: () => readFileSync(file, 'utf8'),
    servers: () => Object.fromEntries(readConfig(file, dir).servers),
  };
}

test.each(Object.keys(CLIENTS))('%s gets a new file, and a second run keeps its options', (client) => {
  const { dir, run, text, servers } = fileOf(client);
  expect(run({ options: { role: 'staff', tags: 'a' } })).toBe('added');
  const first = text();
  expect([run(), run({ options: { tags: 'a' } }), text()]).toEqual(['unchanged', 'unchanged', first]);
  expect(run({ command: 'C:\\new "node"', options: { tags: 'b' } })).toBe('updated');
  expect(servers().skillyard).toMatchObject({
    command: 'C:\\new "node"',
    args: ['/lib/skillyard.cjs', 'mcp', '--dir', dir, '--tags', 'b', '--role', 'staff'],
  });
});

test('JSON keeps its comments, mark, tabs and line ends', () => {
  const lines = [
    '\ufeff// mine',
    '{',
    '\t"servers": {',
    '\t\t"other": {',
    '\t\t\t"url": "x" // why',
    '\t\t}, // last',
    '\t},',
    '}',
    '',
  ];
  const { run, text, servers } = fileOf('vscode', lines.join('\r\n'));
  run();
  expect(text().split('\r\n')).toEqual(expect.arrayContaining([...lines, '\t\t\t"type": "stdio",']));
  expect(Object.keys(servers())).toEqual(['skillyard', 'other']);
});

test('TOML keeps its comments and the other keys of the entry', () => {
  const head = '# mine\r\nmodel = "m"\r\n[mcp_servers."skillyard"] # ours\r\n';
  const tail = 'tool_timeout_sec = 90\r\n[mcp_servers.other]\r\ncommand = "x"\r\nargs = []';
  const entry = 'command = "npx" # old\r\nargs = [\r\n  "skillyard", # why\r\n  "mcp", "--dir=/moved#away",\r\n]\r\n';
  const { dir, run, text } = fileOf('codex', head + entry + tail);
  expect(run()).toBe('updated');
  const args = `args = [ "/lib/skillyard.cjs", "mcp", "--dir", "${dir}" ]`;
  expect(text()).toBe(`${head}# old\r\ncommand = "/bin/node"\r\n# why\r\n${args}\r\n${tail}`);
});

test.each([
  ['cursor', '{"mcpServers": {', /not valid JSON at line 1/],
  ['cursor', '{"mcpServers": []}', /must hold an object/],
  ['cursor', '{"mcpServers": {}, "mcpServers": {}}', /cannot be edited safely/],
  ['cursor', '{"mcpServers": {"skillyard": {"url": "x"}}}', /another program.*--name/],
  [
    'cursor',
    '{"mcpServers": {"skillyard": {"command": "skillyard", "args": ["mcp", "--dir", "/"]}}}',
    /the project \//,
  ],
  ['codex', 'mcp_servers = { other = { command = "x" } }', /cannot be edited safely/],
  ['gemini', Buffer.from('{"a": "é"}', 'latin1'), /not in UTF-8/],
])('%s: %s is refused and left alone', (client, before, message) => {
  const { run, text } = fileOf(client, before);
  expect(run).toThrow(message);
  expect(text()).toBe(String(before));
});

test('the command writes what --print shows, and a client can start it', async () => {
  const dir = makeProject(skill('echo', ECHO));
  const printed = await runCli(dir, ['connect', 'claude-code', '--print']);
  expect(() => readFileSync(join(dir, '.mcp.json'))).toThrow(/ENOENT/);
  expect((await runCli(dir, ['connect', 'claude-code'])).stdout).toMatch(/^Added "skillyard" to .*\.mcp\.json/);
  expect(readFileSync(join(dir, '.mcp.json'), 'utf8')).toBe(printed.stdout);

  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({ ...JSON.parse(printed.stdout).mcpServers.skillyard, cwd: makeProject() }),
  );
  onTestFinished(() => client.close());
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain('echo');
});
