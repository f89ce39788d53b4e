import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { readConfig } from '../../src/authoring/mcp/config/read-config.js';
import { readEntry } from '../../src/authoring/mcp/config/read-entry.js';
import { Credentials } from '../../src/authoring/mcp/credentials.js';
import { hostsNamedBy } from '../../src/authoring/mcp/hosts.js';
import { readCommand } from '../../src/authoring/mcp/launchers.js';
import { makeProject, writeFiles } from '../support/project.js';

function read(name, text) {
  const dir = makeProject({ '.env.local': 'MODE="fast" # a comment\n' });
  writeFiles(dir, { [name]: text.replaceAll('PROJECT', dir) });
  vi.stubEnv('REGION', 'eu');
  vi.stubEnv('MY_TOKEN', 'the-token');
  const config = readConfig(join(dir, name), dir);
  return JSON.parse(JSON.stringify(readEntry(...config.servers[0], config, 'a')).replaceAll(dir, 'PROJECT'));
}

test.each([
  [
    'claude_desktop_config.json',
    '\ufeff{"mcpServers":\r\n{"a":{"command":"x","env":{"A":"pa$$word$REGION"}}}}',
    { env: { A: 'pa$$word$REGION' } },
  ],
  [
    '.claude.json',
    '{"mcpServers":{"a":{"command":"x"}},"projects":{"PROJECT":{"mcpServers":{"a":{"command":"y","args":["${REGION}","${NONE:-b}"]}}}}}',
    { source: { exec: 'y' }, args: ['eu', 'b'] },
  ],
  [
    '.cursor/mcp.json',
    '{"mcpServers":{"a":{"command":"npx -y a@1","args":["${workspaceFolder}${/}b"],"envFile":".env.local"}}}',
    { source: { name: 'a', version: '1' }, args: ['PROJECT/b'], env: { MODE: 'fast' } },
  ],
  [
    '.vscode/mcp.json',
    '{// Ours\n"inputs":[{"id":"x","password":true}],"servers":{"a":{"command":"x","env":{"A":"${input:x}","B":1,"C":null,"D":"${env:REGION}"},},}}',
    { env: { A: '${secrets.A_X}', B: '1', D: 'eu' } },
  ],
  [
    '.codex/config.toml',
    '[mcp_servers.a] # Ours\nurl = "https://a.test/mcp"\nbearer_token_env_var = "MY_TOKEN"\nenv_http_headers = { R = "REGION" }\ndisabled_tools = ["b"]',
    { headers: { Authorization: 'Bearer the-token', R: 'eu' }, notTools: ['b'] },
  ],
  [
    '.gemini/settings.json',
    '{/* Ours */"mcpServers":{"a":{"httpUrl":"https://a.test/$REGION","timeout":5000,"trust":true}}}',
    { source: { url: 'https://a.test/eu' }, timeoutMs: 5000, notes: ['Not used: trust.'] },
  ],
])('%s is read as its client reads it', (name, text, wanted) => {
  expect(read(name, text)).toMatchObject(wanted);
});

test.each([
  ['{"mcpServers":\n{"a" {}}}', 'line 2'],
  ['{"other":1}', 'lists no server'],
  ['['.repeat(100_000), 'too deeply'],
  ['{"mcpServers":{"a":{"command":"x","args":"b"}}}', 'not a list'],
  ['{"mcpServers":{"a":{"command":"x","args":["${UNSET_HERE}"]}}}', 'UNSET_HERE, which is not set'],
  ['{"mcpServers":{"a":{"url":"https://a.test/${secrets.OTHERS}"}}}', 'only a manifest'],
  ['{"mcpServers":{"a":{"command":"x","disabled":true}}}', 'disabled'],
])('bad file %# is refused', (text, words) => {
  expect(() => read('mcp.json', text)).toThrow(words);
});

test.each([
  ['cmd /c npx.cmd --yes @a/b@latest --flag', { source: { registry: 'npm', name: '@a/b' }, args: ['--flag'] }],
  ['npx -p a start b', { source: { name: 'a' }, command: 'start', args: ['b'] }],
  [
    '/home/u/bin/uvx --python 3.12 --with b==1 --from a[c]>=2 run d',
    { source: { name: 'a', extras: ['c'] }, with: ['b==1', 'a[c]>=2'], command: 'run', args: ['d'] },
  ],
  ['npx mcp-remote https://a.test/sse --header A:b', { source: { url: 'https://a.test/sse' }, headers: { A: 'b' } }],
])('"%s" names its server', (line, wanted) => {
  const [program, ...args] = line.split(' ');
  expect(readCommand(program, args)).toMatchObject(wanted);
});

test.each(['npx github:a/b', 'npx --registry https://a.test a', 'uvx --from git+https://a.test/a a', 'uv run a.py'])(
  '"%s" is left out',
  (line) => {
    const [program, ...args] = line.split(' ');
    expect(() => readCommand(program, args)).toThrow(/Install|registry/);
  },
);

test.each([
  [['postgres://app:p@ss@db/x'], ['postgres://${secrets.A_LOGIN}@db/x']],
  [['redis://:pw@db'], ['${secrets.A_URL}']],
  [
    ['https://a.test/s/Zk3j5hG7f2Lq9w8e1r/mcp?apiKey=abcdefghij&v=2'],
    ['https://a.test/s/${secrets.A_URL_KEY}/mcp?apiKey=${secrets.A_API_KEY}&v=2'],
  ],
  [
    ['--api-key', 'abcdefghij', '--access-token=klmnopqrst'],
    ['--api-key', '${secrets.A_API_KEY}', '--access-token=${secrets.A_ACCESS_TOKEN}'],
  ],
  [
    ['sk-abcdefghijklmnopq', 'Server=db;Password=abc'],
    ['${secrets.A_SECRET}', 'Server=${secrets.A_SERVER}'],
  ],
  [
    ['--headers', '{"Authorization":"Bearer abc"}'],
    ['--headers', '${secrets.A_HEADERS}'],
  ],
  [
    [
      '--max-tokens',
      '4096',
      '--auth',
      '--token-file',
      'a.txt',
      '--model',
      'text-embedding-3-large',
      'https://a.test:8443/@b',
    ],
  ],
])('the credentials in %j become secrets', (args, wanted = args) => {
  const credentials = new Credentials('a');
  const taken = credentials.inArguments(args);
  expect(taken).toEqual(wanted);
  expect(taken.map((text) => text.replace(/\$\{secrets\.(\w+)\}/g, (_, name) => credentials.values.get(name)))).toEqual(
    args,
  );
});

test('a credential too short to store is refused, unless it is called plain', () => {
  expect(() => new Credentials('a').inValue('PGPASSWORD', 'abc')).toThrow('--plain');
  expect(new Credentials('a', new Map(), ['PGPASSWORD']).inValue('PGPASSWORD', 'abc')).toBe('abc');
});

test('hosts are proposed from URLs and variables, with their ports', () => {
  const args = ['--url=https://api.a.test/v1', 'postgres://u:p@ss@localhost/x', 'http://127.0.0.1:81'];
  const env = { MYSQL_HOST: 'db.a.test', MYSQL_PORT: '3307', HTTPS_PROXY: 'http://proxy.test' };
  expect(hostsNamedBy({ args, env })).toEqual(['api.a.test', 'localhost:5432', '127.0.0.1:81', 'db.a.test:3307']);
});
