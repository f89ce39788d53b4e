import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { BRIEFING } from '../../src/authoring/drafts/briefing.js';
import { commitToBranch } from '../../src/authoring/drafts/git-branch.js';
import { readReply } from '../../src/authoring/drafts/read-reply.js';
import { tryFiles } from '../../src/authoring/drafts/try-files.js';
import { findSkills } from '../../src/authoring/scaffold/project-skills.js';
import { openRuntime } from '../../src/runtime/open-runtime.js';
import { runCli } from '../support/cli.js';
import { startMock } from '../support/mock-server.js';
import { makeProject, writeFiles } from '../support/project.js';

const MANIFEST = {
  id: 'shout',
  description: 'Turns text into capital letters.',
  side_effect: false,
  input_schema: { type: 'object', properties: { text: { type: 'string', minLength: 1 } }, required: ['text'] },
  examples: [
    { input: { text: 'hello' }, output: { text: 'HELLO' } },
    { input: { text: 'a' }, output: { text: 'A' } },
    { input: {}, error: 'INVALID_INPUT' },
  ],
};
const RIGHT = 'export default ({ text }) => ({ text: text.toUpperCase() });';

const answer = (files, manifest = {}) =>
  Object.entries({ 'skill.yaml': stringify({ ...MANIFEST, ...manifest }), ...files })
    .map(([name, text]) => `<file path="${name}">\n\`\`\`\n${text}\n\`\`\`\n</file>`)
    .join('\n');

function repository(dir) {
  const git = (...args) => execFileSync('git', args, { cwd: dir, encoding: 'utf8' }).trim();
  git('init', '-q');
  git('config', 'user.name', 'test');
  git('config', 'user.email', 'test@example.com');
  git('config', 'commit.gpgsign', 'false');
  return git;
}

test('generate sends failures back, and gives a draft that a person accepts', async () => {
  const script = [
    answer({ 'index.js': RIGHT, '../stray.js': '' }),
    answer({ 'index.js': 'export default ({ text }) => ({ text });' }),
    answer({ 'index.js': RIGHT }),
  ];
  const prompts = [];
  const { url } = await startMock(async (request, response) => {
    prompts.push((await json(request)).messages.at(-1).content);
    response.end(JSON.stringify({ choices: [{ message: { role: 'assistant', content: script.shift() } }] }));
  });
  const top = makeProject({ 'app/skillyard.yaml': `llm: { base_url: '${url}', model: scripted }`, 'notes.txt': 'one' });
  const dir = join(top, 'app');
  const git = repository(top);
  git('add', '.');
  git('commit', '-qm', 'Start');
  writeFiles(top, { 'notes.txt': 'two', 'staged.txt': '' });
  git('add', 'staged.txt');
  const state = () => [git('status', '--porcelain'), git('ls-files', '--stage'), git('rev-parse', 'HEAD')];
  const before = state();

  const generated = await runCli(dir, ['generate', 'Shout some text', '--branch', '--json']);
  expect(generated.status, generated.stderr).toBe(0);
  expect(JSON.parse(generated.stdout)).toMatchObject({ id: 'shout', rounds: 3, faults: [], branch: 'skill/shout' });
  expect(prompts).toEqual([
    'Shout some text',
    expect.stringContaining('"../stray.js" is not allowed'),
    expect.stringContaining('HELLO'),
  ]);
  expect(state()).toEqual(before);
  expect(git('diff', '--name-only', 'HEAD', 'skill/shout').split('\n')).toEqual(
    ['.skill.d.ts', '.skillyard-foreign', 'README.md', 'index.js', 'skill.yaml'].map(
      (name) => `app/skills/shout/${name}`,
    ),
  );
  expect(await findSkills(dir)).toEqual([]);

  const [shown, unasked, missing] = await Promise.all([
    runCli(dir, ['drafts', 'show', 'shout']),
    runCli(dir, ['drafts', 'accept', 'shout']),
    runCli(dir, ['drafts', 'discard', '..']),
  ]);
  expect(shown.stdout).toContain(`  | ${RIGHT}`);
  expect(shown.stdout).toContain('hosts: none');
  expect([unasked.status, missing.status]).toEqual([2, 1]);

  const accepted = await runCli(dir, ['drafts', 'accept', 'shout', '--yes']);
  expect(accepted.status, accepted.stderr).toBe(0);
  expect(readFileSync(join(dir, 'skills/shout/index.js'), 'utf8')).toBe(`${RIGHT}\n`);
  expect(existsSync(join(dir, '.skillyard/drafts/shout'))).toBe(false);
});

test('the sample that the model is shown passes, without a network or a secret', async () => {
  const { files, manifest } = await readReply(BRIEFING, () => undefined);
  expect(await tryFiles(manifest.id, files, makeProject(), openRuntime)).toEqual([]);
});

test.each([
  ['package.json', { 'package.json': '{}' }, {}, 'not allowed'],
  ['a dotfile', { '.npmrc': '' }, {}, 'not allowed'],
  ['a nested skill', { 'inner/skill.yaml': '' }, {}, 'not allowed'],
  ['too many bytes', { 'index.js': 'x'.repeat(300_000) }, {}, 'bytes'],
  ['too many files', Object.fromEntries(Array.from({ length: 12 }, (_, at) => [`f${at}.js`, ''])), {}, 'at most 12'],
  ['a trigger', {}, { triggers: ['order.placed'] }, '"triggers"'],
  ['a tag', {}, { tags: ['finance'] }, '"tags"'],
  ['a dependency', {}, { dependencies: ['pay'] }, '"dependencies"'],
  ['a wildcard', {}, { network_policy: { allowed_hosts: ['*.example.com'] } }, 'public name'],
  ['an address', {}, { network_policy: { allowed_hosts: ['192.0.2.1:80'] } }, 'public name'],
  ['a local name', {}, { network_policy: { allowed_hosts: ['db.internal'] } }, 'public name'],
])('an answer with %s is refused', async (_, files, manifest, fault) => {
  expect(await readReply(answer(files, manifest), () => undefined)).toEqual({
    faults: [expect.stringContaining(fault)],
  });
});

test('a branch can be the first commit, and never replaces one', () => {
  const dir = makeProject();
  const git = repository(dir);
  const files = { 'skill.yaml': Buffer.from('id: a'), '.env': Buffer.from('A=1'), '.skill.d.ts': Buffer.from('') };
  const draft = { id: 'a', files, request: 'r', model: 'm', permissions: [] };
  const { commit } = commitToBranch(dir, draft);
  expect(git('ls-tree', '--name-only', 'skill/a:skills/a')).toBe('.skill.d.ts\n.skillyard-foreign\nskill.yaml');
  expect(git('show', 'skill/a:skills/a/skill.yaml')).toBe('id: a');
  expect(() => commitToBranch(dir, { ...draft, request: 'again' })).toThrow('already exists');
  expect(git('rev-parse', 'skill/a')).toBe(commit);
});
