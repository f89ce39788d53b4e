import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, cpSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { createYard } from '../../../dist/index.js';
import { CLI, makeProject, skill, writeFiles } from '../../support/project.js';
import { until } from '../../support/until.js';
import { installed, running } from './hosts.js';

const BASH = `const run = require('node:util').promisify(require('node:child_process').exec);
const cwd = require('node:os').homedir();
module.exports = async ({ script, url, program }, { signal }) => {
  if (url) return (await fetch(url, { method: 'POST' })).text();
  if (program) return require('node:child_process').execFileSync(program).toString();
  return (await run(script, { cwd, shell: 'bash', signal })).stdout.trim();
};`;
const PYTHON = `import multiprocessing, os, subprocess, urllib.request
from concurrent.futures import ProcessPoolExecutor

def square(number):
    print("squaring")
    return number * number, os.getpid()

def execute(input, context):
    if "url" in input:
        return urllib.request.urlopen(input["url"]).read().decode()
    if "script" in input:
        return subprocess.run(input["script"], shell=True, check=True, capture_output=True, text=True).stdout
    with multiprocessing.Pool(2) as pool:
        results = pool.map(square, range(4))
    with ProcessPoolExecutor(2) as executor:
        results += executor.map(square, [4])
    return [value for value, pid in results if pid != os.getpid()]
`;
const PURE = { side_effect: false, retry_policy: { max_attempts: 1 }, circuit_breaker: { min_calls: 1000 } };

function runCli(dir, ...args) {
  const child = spawn(process.execPath, [CLI, ...args, '--dir', dir]);
  let printed = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (printed += text));
  return { child, ended: once(child, 'close').then(([status]) => ({ status, printed })) };
}

describe.skipIf(process.platform !== 'linux' || !installed('curl'))('a skill with programs', () => {
  const server = createServer((request, response) => {
    if (request.url === '/cut') return request.socket.destroy();
    if (request.url === '/moved') response.writeHead(302, { location: 'http://unlisted.test/' });
    if (request.url.startsWith('/absent')) response.writeHead(404);
    response.end('served');
  });
  let dir, yard, url;
  const output = async (id, input) => {
    const result = await yard.call(id, input);
    expect(result.error).toBeUndefined();
    return result.output;
  };
  const errorOf = async (id, input) => (await yard.call(id, input)).error;

  beforeAll(async () => {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    url = `http://localhost:${server.address().port}`;
    const manifest = { programs: ['bash', 'curl'], network_policy: { allowed_hosts: [new URL(url).host] } };
    dir = mkdtempSync(join(tmpdir(), 'skillyard-test-'));
    writeFiles(dir, {
      ...skill('pure', BASH, { ...manifest, ...PURE }),
      ...skill('effect', BASH, { ...manifest, circuit_breaker: PURE.circuit_breaker }),
      ...skill('brief', BASH, { ...manifest, ...PURE, timeout_ms: 3000 }),
      ...skill('missing', BASH, { programs: ['no-such-program'] }),
      ...skill('placed', BASH, { programs: ['greet'], ...PURE }),
      ...skill('plain', BASH, PURE),
      'skills/pure/own.sh': '#!/bin/sh\necho own',
      'skills/snake/skill.yaml': stringify({ id: 'snake', description: 'Python.', ...manifest, ...PURE }),
      'skills/snake/main.py': PYTHON,
      'tools/bin/greet': '#!/bin/sh\necho greetings',
      'skillyard.yaml': stringify({
        programs: { places: ['tools'], max_processes: 20 },
        files: { scratch_bytes: 4e6 },
      }),
    });
    chmodSync(join(dir, 'tools/bin/greet'), 0o755);
    yard = await createYard({ dir, log() {} });
  });
  afterAll(async () => {
    await yard?.close();
    server.close();
    rmSync(dir, { recursive: true, force: true });
  });

  test('has its scratch folder as HOME and TMPDIR, and reaches its hosts as its programs do', async () => {
    const script = `[ "$HOME" = "$TMPDIR" ] && [ "$HOME" -ef . ] && curl -sS ${url} >page && cat page`;
    expect(await output('pure', { script })).toBe('served');
    expect(await output('pure', { url })).toBe('served');
  });

  test('keeps the channel to the host from its programs', async () => {
    expect(await output('pure', { script: '(echo >&3) 2>/dev/null || echo closed' })).toBe('closed');
  });

  test.skipIf(!installed('python3'))('may be in Python, with subprocess and multiprocessing', async () => {
    expect(await output('snake', { script: `cd; curl -sS ${url} >page; cat page` })).toBe('served');
    expect(await output('snake', { url })).toBe('served');
    expect(await output('snake', {})).toEqual([0, 1, 4, 9, 16]);
    expect(await errorOf('snake', { script: 'curl -sS http://unlisted.test' })).toMatchObject({
      code: 'NETWORK_DENIED',
      details: { host: 'unlisted.test' },
    });
  });

  test('a refusal gives the line to add, and is not held against the next call', async () => {
    for (const input of [{ script: 'curl -sS https://unlisted.test' }, { url: 'https://unlisted.test' }]) {
      const { code, message } = await errorOf('pure', input);
      expect(code).toBe('NETWORK_DENIED');
      expect(message).toContain('skills/pure/skill.yaml: network_policy: { allowed_hosts: ["unlisted.test"] }');
    }
    expect(await output('pure', { script: 'curl -s https://unlisted.test; echo fine' })).toBe('fine');
    expect((await errorOf('pure', { script: 'false' })).code).toBe('SKILL_EXECUTION_FAILED');
  });

  test('a refusal that no connection followed is the cause, though the error does not name it', async () => {
    expect(await errorOf('pure', { script: `curl -sL ${url}/moved` })).toMatchObject({
      code: 'NETWORK_DENIED',
      details: { host: 'unlisted.test' },
    });
    const script = `curl -sL ${url}/moved; curl -s ${url}; false`;
    expect((await errorOf('pure', { script })).code).toBe('SKILL_EXECUTION_FAILED');
  });

  test('runs its own scripts', async () => {
    expect(await output('pure', { program: './own.sh' })).toBe('own\n');
  });

  test('a side effect whose request was cut has an unknown outcome', async () => {
    expect((await errorOf('effect', { script: `curl -sS -d x ${url}/cut` })).code).toBe('OUTCOME_UNKNOWN');
    expect((await errorOf('effect', { url: `${url}/cut` })).code).toBe('OUTCOME_UNKNOWN');
    expect((await errorOf('effect', { script: 'false' })).code).toBe('SKILL_EXECUTION_FAILED');
  });

  test.skipIf(!installed('git'))('a side effect whose request was turned down has failed', async () => {
    for (const script of [`curl -fsS -d x ${url}/absent`, `git clone ${url}/absent.git`])
      expect(await errorOf('effect', { script })).toMatchObject({
        code: 'SKILL_EXECUTION_FAILED',
        retryable: false,
        details: { effect: 'possible' },
      });
    const script = `curl -sS -d x ${url}/cut; curl -fsS ${url}/absent`;
    expect((await errorOf('effect', { script })).code).toBe('OUTCOME_UNKNOWN');
  });

  test('a program must be installed, in /usr or in a place that the operator names', async () => {
    expect(await errorOf('missing', {})).toMatchObject({
      code: 'SKILL_UNAVAILABLE',
      message: expect.stringContaining('"no-such-program" is not installed'),
    });
    expect(await output('placed', { program: 'greet' })).toBe('greetings\n');
    expect((await errorOf('pure', { program: 'unheard-of' })).message).toContain('List it under "programs"');
    expect((await errorOf('plain', { program: 'true' })).message).toContain('programs: [git]');
  });

  test('a timeout ends the whole tree, daemons too', async () => {
    const group = Number(await output('brief', { script: 'setsid sleep 100 >/dev/null 2>&1 & echo $PPID' }));
    expect(running(group)).toHaveLength(2);
    expect((await errorOf('brief', { script: 'sleep 100; true' })).code).toBe('TIMEOUT');
    await until(() => running(group).length === 0);
  });

  test.each([
    ['head -c 600M /dev/zero | tail | sleep 20', 'PROCESS_OOM', 'raise limits.memory_mb (now 128)'],
    ['for i in {1..40}; do sleep 20 & done; wait', 'PROCESS_CRASHED', 'raise programs.max_processes'],
    ['for i in 1 2 3; do head -c 2M /dev/zero >$i; done; sleep 20', 'TOO_LARGE', 'raise files.scratch_bytes'],
  ])('a limit names its fix: %s', async (script, code, fix) => {
    expect(await errorOf('pure', { script })).toMatchObject({ code, message: expect.stringContaining(fix) });
  });

  test('its programs end when the host is killed', async () => {
    const input = JSON.stringify({ script: `setsid sleep 100 & curl -sS ${url}/$PPID; wait` });
    const requested = once(server, 'request');
    const { child, ended } = runCli(dir, 'run', 'pure', '--input', input);
    const group = Number((await requested)[0].url.slice(1));
    expect(running(group).length).toBeGreaterThan(2);
    child.kill('SIGKILL');
    await ended;
    await until(() => running(group).length === 0);
  });

  test('check and doctor say what is missing', async () => {
    const [check, doctor] = await Promise.all([runCli(dir, 'check', 'missing').ended, runCli(dir, 'doctor').ended]);
    expect(check).toMatchObject({ status: 1, printed: expect.stringContaining('"no-such-program" is not installed') });
    expect(doctor.printed).toMatch(/programs.*Programs are confined/);
    expect(doctor.printed).toMatch(/ok +program .*tools\/bin\/greet/);
  });

  test('skillyard test serves its programs from the mocks of an example', async () => {
    const example = {
      input: { script: 'greet; curl -sS https://api.example.test/word' },
      output: 'greetings\nmocked',
      http: [{ url: 'https://api.example.test/word', body: 'mocked' }],
    };
    const manifest = { programs: ['curl', 'greet'], network_policy: { allowed_hosts: ['api.example.test'] } };
    const input_schema = {
      type: 'object',
      required: ['script'],
      properties: { script: { const: example.input.script } },
    };
    const project = makeProject(skill('tested', BASH, { ...manifest, ...PURE, input_schema, examples: [example] }), {
      'skillyard.yaml': 'programs: { places: [tools] }',
    });
    cpSync(join(dir, 'tools'), join(project, 'tools'), { recursive: true });
    expect(await runCli(project, 'test').ended).toEqual({ status: 0, printed: expect.stringContaining('tested') });
  });
});
