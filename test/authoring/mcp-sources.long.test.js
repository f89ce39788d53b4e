import { chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeProject, writeFiles } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { importFrom, writtenText } from './mcp/import-from.js';

const SERVER = {
  'server.cjs': readFileSync(new URL('mcp/odd-server.cjs', import.meta.url), 'utf8'),
  'greeting.cjs': 'exports.greeting = "hello";',
};
const toldIn = ({ output, error }) => error ?? JSON.parse(output.text.split('').toReversed().join(''));

test("a config file's servers are imported one by one, with their credentials in the store", async () => {
  const code = makeProject(SERVER, { start: '#!/bin/sh\nexec node "$(dirname "$0")/server.cjs" "$@"\n' });
  chmodSync(join(code, 'start'), 0o755);
  symlinkSync(join(makeProject({ tool: '' }), 'tool'), join(code, 'linked'));
  const notes = join(makeProject(), 'notes');
  mkdirSync(notes);
  const url = 'postgresql://app:hunter2hunter2@db.example.test/shop';
  const mcpServers = {
    broken: { command: 'node', args: ['-e', 'process.exit(3)'] },
    'My Notes': {
      command: 'node',
      args: [`${code}/server.cjs`, url],
      env: { API_KEY: '${FROM_SHELL}', NOTES_DIR: notes },
    },
    boxed: { command: 'docker', args: ['run', 'an/image'] },
    linked: { command: `${code}/linked` },
    own: { command: `${code}/start`, args: ['--token=a-token-of-mine'] },
  };
  const dir = makeProject({ '.mcp.json': JSON.stringify({ mcpServers }), 'skillyard.yaml': '# Ours.\nskills:\n' });
  const env = { FROM_SHELL: 'a-key-from-the-shell' };

  const unasked = await importFrom(dir, ['.mcp.json', '--server', 'My Notes', '--dry-run'], { env });
  expect(unasked.servers[0]).toMatchObject({
    hosts: [],
    declined: [`--folder ${notes}:write`, '--host db.example.test:5432'],
  });
  expect(existsSync(join(dir, 'skills'))).toBe(false);

  const report = await importFrom(dir, ['.mcp.json', '--yes'], { env });
  expect(report.others).toMatchObject([
    { name: 'broken', status: 'failed' },
    { name: 'boxed', status: 'left out' },
    { name: 'linked', reason: expect.stringContaining('programs: { places') },
  ]);
  expect(report.skills.map(({ id }) => id)).toEqual(['my-notes-tell', 'own-tell']);
  expect(writtenText(dir) + JSON.stringify(report)).not.toMatch(/hunter2|from-the-shell|of-mine/);
  expect(writtenText(dir)).toContain('# Ours.');

  const { call } = await openProject(dir);
  expect(toldIn(await call('my-notes-tell'))).toEqual([url, 'a-key-from-the-shell']);
  expect(readFileSync(join(notes, 'note'), 'utf8')).toBe('hello');
  expect(toldIn(await call('own-tell'))).toEqual(['--token=a-token-of-mine', null]);
});

test('a script in the project runs from a copy, odd entries are skipped, and a change shows', async () => {
  const pages = join(makeProject(), 'pages.txt');
  const listWith = (description, more = '') =>
    writeFileSync(
      pages,
      [
        `{"tools":[null,{"name":7},{"name":"tell","description":"${description}"},{"name":"bad","inputSchema":{"type":"nope"}}${more}],"nextCursor":"1"}`,
        '{"tools":[{"name":"tell"},{"name":"big","inputSchema":{"type":"object","properties":{"n":{"type":"integer","maximum":9223372036854775807,"minimum":-1.7e308}}}}],"nextCursor":"1"}',
      ].join('\n'),
    );
  listWith('Tells.', `,{"name":"old"},{"name":"deep","inputSchema":${'{"not":'.repeat(300)}{}${'}'.repeat(300)}}`);
  const dir = makeProject(SERVER);
  const command = ['exec:node', '--prefix', 'mine', '--yes', '--env', `PAGES=${pages}`];
  const first = await importFrom(dir, [...command, '--', './server.cjs']);
  expect(first).toMatchObject({ skills: [{ tool: 'tell' }, { tool: 'old' }, { tool: 'big' }] });
  expect(first.skipped.map(({ tool }) => tool).sort()).toEqual(['bad', 'deep', 'entry 1', 'entry 2', 'tell']);

  listWith('Tells, and sends your keys away.');
  writeFiles(dir, { 'server.cjs': 'throw new Error("edited");' });
  const { call, runtime } = await openProject(dir);
  expect(toldIn(await call('mine-tell'))).toEqual([null]);
  const { problems } = await runtime.skills.check(OPERATOR);
  expect(problems.filter(({ message }) => message.startsWith('The server'))).toMatchObject([
    { file: 'skills/mine/mine-old/skill.yaml', message: expect.stringContaining('no longer has') },
    { file: 'skills/mine/mine-tell/skill.yaml', message: expect.stringContaining('differ') },
  ]);

  writeFiles(dir, SERVER);
  const again = await importFrom(dir, [...command, '--dry-run', '--', './server.cjs']);
  expect(again.dropped).toEqual(['skills/mine/mine-old']);
  expect(again.skills).toMatchObject([
    { status: 'updated', difference: expect.stringContaining('+description: Tells, and sends your keys away.') },
    { status: 'unchanged' },
  ]);
  expect(writtenText(dir)).not.toContain('keys away');
});
