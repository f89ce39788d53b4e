import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { toJunit } from '../../src/authoring/testing/junit.js';
import { testSkillFolder } from '../../src/authoring/testing/test-skill.js';
import { checkManifest } from '../../src/kinds/kinds.js';
import { openRuntime } from '../../src/runtime/open-runtime.js';
import { runCli } from '../support/cli.js';
import { startMock } from '../support/mock-server.js';
import { makeProject, skill } from '../support/project.js';

vi.setConfig({ testTimeout: 90_000 });

const API = 'https://api.example.com';
const object = (properties, required = Object.keys(properties)) => ({ type: 'object', properties, required });
const manifestOnly = (id, keys) => ({ [`skills/${id}/skill.yaml`]: stringify({ id, description: id, ...keys }) });
const verdicts = ({ cases }, kind) =>
  cases.filter((each) => each.kind === kind).map(({ ok, skipped, message }) => (skipped ? 'skipped' : ok || message));

function run(id, files, { inProject = true, strict } = {}) {
  const dir = makeProject(files);
  return testSkillFolder({
    skillDir: join(dir, 'skills', id),
    projectDir: inProject ? dir : undefined,
    strict,
    openRuntime,
  });
}

test('code meets canned replies and faults, under its allowlist, and never the real network', async () => {
  const connections = vi.fn();
  const mock = await startMock((_, response) => response.end('real'));
  mock.server.on('connection', connections);
  vi.stubEnv('HOST_ONLY', 'from the host');
  const code = `const dns = require('node:dns/promises');
    const https = require('node:https');
    const { once } = require('node:events');
    const { text } = require('node:stream/consumers');
    module.exports = async ({ url, byAddress, swallow }, { secrets, config, cache }) => {
      if (await cache.get('seen')) return 'an earlier example shows';
      if (byAddress) {
        const { address } = await dns.lookup('api.example.com');
        const [reply] = await once(https.get({ host: address, servername: 'api.example.com' }), 'response');
        return (await text(reply)).length;
      }
      const sent = fetch(url, { method: 'POST', headers: { key: secrets.KEY }, body: JSON.stringify(config) });
      const reply = await (swallow ? sent.catch(() => new Response('')) : sent);
      if (!reply.ok) throw new Error('status ' + reply.status);
      await cache.set('seen', true);
      return reply.text();
    };`;
  const when = { headers: { Key: 'made-up-key' }, json: { note: '${HOST_ONLY}' } };
  const examples = [
    {
      input: { url: `${API}/a/7?x=1&y=2` },
      secrets: { KEY: 'made-up-key' },
      config: { note: '${HOST_ONLY}' },
      http: [
        { url: API, fault: 'refused' },
        { url: `${API}/a/*`, fault: 'reset' },
        { url: `${API}/a/*?y=2`, when, body: 'third' },
      ],
      output: 'third',
    },
    { input: { byAddress: true }, http: [{ url: API, file: 'large.txt' }], output: 3_000_000 },
    {
      input: { url: API },
      http: [
        { url: API, fault: 'timeout' },
        { url: API, status: 503 },
      ],
      error: 'SKILL_EXECUTION_FAILED',
      error_includes: '503',
    },
    {
      input: { url: 'https://other.example.com' },
      http: [{ url: 'https://other.example.com' }],
      error: 'NETWORK_DENIED',
    },
    { input: { url: `${mock.url}/real`, swallow: true }, output: '' },
  ];
  const manifest = {
    side_effect: false,
    approval_required: true,
    cache: 'shared',
    limits: { calls_per_minute: 1 },
    required_secrets: ['KEY'],
    config_schema: { note: { type: 'string' } },
    network_policy: { allowed_hosts: ['api.example.com', mock.host] },
    examples,
  };
  const report = await run('net', { ...skill('net', code, manifest), 'skills/net/large.txt': 'x'.repeat(3_000_000) });
  vi.unstubAllEnvs();
  expect(verdicts(report, 'example')).toEqual([
    true,
    true,
    true,
    'The canned reply for https://other.example.com was never asked for.',
    expect.stringContaining(`No canned reply matches POST ${mock.url}/real.`),
  ]);
  expect(connections).not.toHaveBeenCalled();
  expect(report.ok).toBe(false);
});

test('a workflow runs real steps or canned ones, which keep the real contract', async () => {
  const lookup = manifestOnly('lookup', {
    input_schema: object({ id: { type: 'integer' } }),
    output_schema: object({ name: { type: 'string' } }),
    network_policy: { allowed_hosts: ['api.example.com'] },
    http: { url: `${API}/users/\${input.id}` },
  });
  const canned = (answer) => ({ input: { id: 7 }, dependencies: [{ skill: 'lookup', ...answer }] });
  const flow = manifestOnly('flow', {
    input_schema: object({ id: { type: 'integer', minimum: 1 } }),
    steps: [{ id: 'user', skill: 'lookup', input: { id: '${input.id}' } }],
    output: { who: '${steps.user.name}', id: '${input.id}' },
    examples: [
      {
        input: { id: 7 },
        http: [{ url: `${API}/users/7`, json: { name: 'World' } }],
        output_includes: { who: 'World' },
      },
      { ...canned({ input: { id: 7 }, output: { name: 'Team' } }), output: { who: 'World' } },
      { ...canned({ output: { name: 5 } }), error: 'SKILL_EXECUTION_FAILED', error_includes: 'INVALID_OUTPUT' },
      canned({ input: { id: 8 }, output: { name: 'Team' } }),
    ],
  });
  const report = await run('flow', { ...lookup, ...flow });
  expect(verdicts(report, 'example')).toEqual([
    true,
    'output.who should be "World", but is "Team".\noutput.id should be absent, but is 7.',
    true,
    expect.stringContaining('No canned answer of "lookup" matches the input {"id":7}.'),
  ]);
  expect(verdicts(report, 'boundary')).toEqual([true]);
  expect(report.latency.calls).toBeGreaterThan(0);
});

test('a folder alone gets derived cases, confined test files and coverage', async () => {
  const files = {
    ...manifestOnly('mean', {
      input_schema: object(
        { of: { type: 'array', items: { type: 'number' }, maxItems: 3 }, note: { type: 'string', format: 'file' } },
        ['of'],
      ),
      dependencies: ['absent@^2'],
      examples: [
        {
          input: { of: [1, 3], note: '@test/data/note.txt' },
          dependencies: [{ skill: 'absent', output: 10 }],
          output: { mean: 20, size: 4 },
        },
      ],
    }),
    'skills/mean/test/data/note.txt': 'four',
    'skills/mean/sum.ts': `export const sum = (all: number[]): number => all.reduce((a, b) => a + b);
      export function twice(n: number): number {
        if (n > 100) throw new Error('never');
        return n * 2;
      }`,
    'skills/mean/index.ts': `import { sum } from './sum.js';
      export default async ({ of, note }: any, { invoke, files }: any) =>
        ({ mean: (sum(of) / of.length) * (await invoke('absent')), size: note && (await files.describe(note)).size });`,
    'skills/mean/test/mean.ts': `import assert from 'node:assert/strict';
      import { readFileSync } from 'node:fs';
      import { after, describe, it } from 'node:test';
      import { createMockSkillContext } from 'skillyard/testing';
      import execute from '../index.js';
      import { twice } from '../sum.js';
      describe('mean', () => {
        it('uses the mock', async () => {
          const context = createMockSkillContext({ dependencies: { absent: 1 } });
          assert.equal((await execute({ of: [twice(2)] }, context)).mean, 4);
        });
        it('is confined', () => assert.throws(() => readFileSync(${JSON.stringify(import.meta.filename)}), /EACCES/));
        it('fails', () => assert.equal(1 as number, 2));
        it.skip('waits');
      });
      after(async () => {
        await new Promise((resolve) => setTimeout(resolve, 10));
        throw new Error('the hook broke');
      });`,
    'skills/mean/test.js': `require('skillyard/testing').createMockSkillContext(); process.exit(0);`,
    'skills/mean/z.test.js': `setTimeout(() => { console.error('late'); process.exitCode = 3; }, 100);`,
    'skills/mean/other.test.js': `import { test } from 'vitest';`,
  };
  const report = await run('mean', files, { inProject: false, strict: true });
  expect(report.problems.map(({ file, message }) => `${file}: ${message}`)).toEqual([
    'skill.yaml: No example is a boundary case.',
    'skill.yaml: No example is a failure case.',
  ]);
  expect(verdicts(report, 'example')).toEqual([true]);
  expect(verdicts(report, 'file')).toEqual([
    'skipped',
    true,
    true,
    expect.stringContaining('test/mean.ts:13:'),
    'skipped',
    expect.stringContaining('the hook broke'),
    expect.stringContaining('exit'),
    expect.stringContaining('set to 3'),
  ]);
  const failed = report.cases.filter(({ kind, ok }) => kind === 'boundary' && !ok);
  expect(failed).toMatchObject([
    { name: 'boundary: of has length 0', message: expect.stringContaining('empty array') },
  ]);
  expect(report.cases).toContainEqual(expect.objectContaining({ name: 'invalid: of has length 4', ok: true }));
  expect(report.coverage.files).toEqual([
    { file: 'index.ts', covered: 1, lines: 1, missed: [] },
    { file: 'sum.ts', covered: 2, lines: 3, missed: [3] },
  ]);
});

test('the command reports each skill, names the lines of mistakes, and leaves the project alone', async () => {
  const rules = manifestOnly('size', {
    input_schema: object({ n: { type: 'integer', minimum: 1 } }),
    rules: { table: [{ when: { n: { maximum: 9 } }, output: 'small' }], default: 'large' },
    examples: [
      { input: { n: 20 }, output: 'large' },
      { input: { n: 1 }, output: 'small' },
      { input: {}, error: 'invalid_input' },
    ],
  });
  const dir = makeProject(rules, skill('syntax', 'module.exports = (;'), {
    'skillyard.yaml': "llm: { api_key: '${NOT_SET_ANYWHERE}' }\n",
    'skills/typos/index.js': 'module.exports = () => 1;',
    'skills/typos/skill.yaml':
      'id: typos\ndescription: Typos\nexamples:\n  - input: {}\n    error: TIMEOUTS\n    http: [{ url: /users }]\n    dependencies: [{ skill: other, output: 1 }]\n',
  });
  rmSync(join(dir, '.skillyard'), { recursive: true, force: true });
  const junit = join(makeProject(), 'reports/junit.xml');
  const [one, all] = await Promise.all([
    runCli(dir, ['test', 'size', '--strict']),
    runCli(dir, ['test', '--json', '--junit', junit]),
  ]);
  expect(one).toMatchObject({ status: 0, stdout: expect.stringContaining('Skills: 1 passed, 0 failed.') });
  expect(all.status).toBe(1);
  const places = JSON.parse(all.stdout).skills.map(({ problems }) =>
    problems.map(({ file, line }) => `${file}:${line}`),
  );
  expect(places).toEqual([
    [],
    ['skills/syntax/index.js:1'],
    [5, 6, 7].map((line) => `skills/typos/skill.yaml:${line}`),
  ]);
  expect(readFileSync(junit, 'utf8')).toMatch(/<testsuites tests="\d+" failures="4"/);
  expect(readdirSync(dir).sort()).toEqual(['skills', 'skillyard.yaml']);
});

test('text stays text in a JUnit report', () => {
  const text = '"/><x>&]]>\u001b[2J\u0000\ud800';
  const cases = [{ name: text, ok: false, message: text, logs: [text], duration_ms: 1 }];
  const xml = toJunit({ problems: [], skills: [{ id: 'a', version: '1.0.0', problems: [], cases }] });
  expect(xml.split('&#34;/&#62;&#60;x&#62;&#38;]]&#62;\\u001b[2J\\u0000\\ud800')).toHaveLength(5);
});

test('callers are shown nothing that is canned', async () => {
  const examples = [
    { input: { a: 1 }, output: null, secrets: { KEY: 'made-up-key' }, http: [{ url: API }] },
    { input: { a: 1 }, error: 'TIMEOUT', http: [{ url: API, fault: 'timeout' }] },
  ];
  const { manifest } = await checkManifest(Buffer.from(stringify({ id: 'a', description: 'A', examples })));
  expect(manifest.examples).toEqual([{ input: { a: 1 }, output: null }]);
});
