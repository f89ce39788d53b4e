import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { strToU8, zipSync } from 'fflate';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { readRequirements } from '../../src/build/requirements.js';
import { diagnose } from '../../src/runtime/doctor.js';
import { listen, makeCertificate, startTcp } from '../egress/servers.js';
import { startMock } from '../support/mock-server.js';
import { ECHO, makeProject, skill } from '../support/project.js';
import { hasPip, PYTHON, pythonSkill, scriptedPython, startIndex } from '../support/python.js';
import { openProject, startProject } from '../support/runtime.js';

const PLAIN = scriptedPython();
const ASYNC = scriptedPython({ isAsync: true });
const ONCE = { retry_policy: { max_attempts: 1 }, circuit_breaker: { min_calls: 100 } };

describe.runIf(PYTHON)('a Python skill', () => {
  test('has the context, hooks and errors of a JavaScript one', async () => {
    const hooks = `
def on_init(context):
    context.cache.set("greeting", context.config["greeting"])
def validate_input(input, context):
    if input.get("bad"): raise ValueError("bad is not allowed")
async def on_destroy():
    print("goodbye")
`;
    const manifest = {
      dependencies: ['echo'],
      emits: ['done'],
      config_schema: { greeting: { default: '你好' } },
      ...ONCE,
    };
    const dir = makeProject(
      pythonSkill('plain', PLAIN + hooks, manifest),
      pythonSkill('async', ASYNC, { dependencies: ['echo'], side_effect: false, ...ONCE }),
      skill('listener', "export default ({ n }) => console.log('heard', n);", { triggers: ['done'] }),
      { 'skillyard.yaml': 'roles: { robot: { allow: [listener] } }\ntriggers: { role: robot }' },
      pythonSkill('broken', 'import helper\n'),
      { 'skills/broken/helper.py': '\n\nimport absent\n', 'skills/plain/helper.py': 'VALUE = 7' },
      skill('echo', ECHO, {
        side_effect: false,
        input_schema: { type: 'object', properties: { n: { type: 'integer' } } },
      }),
    );
    const { call, logs, runtime } = await openProject(dir, { recovers: true });
    const plain = (code, more) => call('plain', { code }, more);
    const reports = [];
    const first = await plain(
      `import helper, datetime
print("half", end=""); print(" a line"); context.logger.warning("%d apples", 3); context.progress(1, 2, "busy")
return [context.cache.get("greeting"), context.invoke("echo", {"n": 1}), context.user_id, helper.VALUE, datetime.date(2030, 1, 2)]`,
      { onProgress: (report) => reports.push(report) },
    );
    expect(first.output).toEqual(['你好', { n: 1 }, 'operator', 7, '2030-01-02']);
    expect(reports).toEqual([{ done: 1, total: 2, message: 'busy' }]);
    expect(logs).toContainEqual(expect.objectContaining({ message: 'half a line', call_id: first.call_id }));
    expect(logs).toContainEqual(expect.objectContaining({ message: '3 apples', level: 'warn' }));

    const token = await plain('context.emit("done", {"n": 1}); return context.token("billing")');
    expect(JSON.parse(Buffer.from(token.output.split('.')[1], 'base64url'))).toMatchObject({ aud: 'billing' });
    await vi.waitFor(() => expect(logs).toContainEqual(expect.objectContaining({ message: 'heard 1' })), 10_000);

    const files = await plain(`with context.files.create("a.txt", "text/plain") as new: new.write(b"ab\\n" * 50000)
with context.files.open(new.ref) as old: return [len(list(old)), context.files.describe(new.ref)["size"]]`);
    expect(files.output).toEqual([50_000, 150_000]);

    for (const [code, expected, words] of [
      ['return {}["key"]', 'SKILL_EXECUTION_FAILED', "KeyError: 'key'"],
      ['e = ValueError("no such city"); e.code = "INVALID_INPUT"; raise e', 'INVALID_INPUT', 'no such city'],
      ['context.invoke("echo", {"n": "x"})', 'SKILL_EXECUTION_FAILED', 'echo'],
      ['return b"1"', 'INVALID_OUTPUT', 'bytes'],
      ['return float("nan")', 'INVALID_OUTPUT', 'float'],
      ['return {"id": 2**53 + 1}', 'INVALID_OUTPUT', '9007199254740993'],
      ['return context.files.create().ref', 'SKILL_EXECUTION_FAILED', 'not finished'],
      ['open("new.txt", "w")', 'SKILL_EXECUTION_FAILED', 'scratch: true'],
      ['import tempfile; tempfile.mkdtemp()', 'SKILL_EXECUTION_FAILED', 'scratch: true'],
      [`open(${JSON.stringify(import.meta.filename)})`, 'SKILL_EXECUTION_FAILED', 'Put the file there'],
      ['context.secrets["API_KEY"]', 'SKILL_EXECUTION_FAILED', 'required_secrets: [API_KEY]'],
      ['context.secrets.get("OTHER").strip()', 'SKILL_EXECUTION_FAILED', 'required_secrets: [OTHER]'],
      ['import subprocess; subprocess.run(["true"])', 'SKILL_EXECUTION_FAILED', 'start no programs'],
    ]) {
      expect((await plain(code)).error, code).toMatchObject({
        code: expected,
        message: expect.stringContaining(words),
      });
    }
    expect((await call('plain', { bad: true })).error.code).toBe('INVALID_INPUT');
    expect((await call('broken')).error.message).toMatch(/skills\/broken\/helper\.py:3.*absent.*requirements\.txt/);

    const many = 'return await asyncio.gather(*(context.invoke("echo", {"n": n}) for n in range(40)))';
    expect((await call('async', { code: many })).output).toEqual(Array.from({ length: 40 }, (_, n) => ({ n })));
    const meet = `sys.met = getattr(sys, "met", 0) + 1
while sys.met < 2: await asyncio.sleep(0.005)
print(context.call_id)`;
    for (const { call_id } of await Promise.all([call('async', { code: meet }), call('async', { code: meet })])) {
      expect(logs).toContainEqual(expect.objectContaining({ message: call_id, call_id }));
    }
    await runtime.close();
    expect(logs.map(({ message }) => message)).toContain('goodbye');
  });

  test('reaches its allowed hosts, and never takes a broken connection for a whole reply', async () => {
    const { call, urls, silent, unlisted } = await startWithServers();
    const run = (code) => call('net', { code: `import socket, urllib.request\n${code}`, urls });
    const post = 'return [len(urllib.request.urlopen(url, b"x" * 900000).read()) for url in input["urls"]]';
    expect((await run(post)).output).toEqual([900_000, 900_000]);
    const streams = `reader, writer = await asyncio.open_connection("localhost", ${new URL(urls[1]).port}, ssl=True)
writer.write(b"GET / HTTP/1.0\\r\\n\\r\\n")
return (await reader.readline()).decode()`;
    expect((await run(streams)).output).toContain('200 OK');
    const churn = `for _ in range(300): socket.create_connection(("127.0.0.1", ${silent.port})).close()`;
    expect((await run(churn)).error).toBeUndefined();
    expect((await run(`urllib.request.urlopen("http://${silent.host}").read()`)).error.message).toContain('was silent');
    expect((await run(`urllib.request.urlopen("${unlisted.url}")`)).error).toMatchObject({
      code: 'NETWORK_DENIED',
      details: { host: unlisted.host },
    });
  });

  test.runIf(process.env.SKILLYARD_TEST_REGISTRIES)(
    'uses requests and httpx from PyPI',
    { timeout: 120_000 },
    async () => {
      const { call, urls, unlisted } = await startWithServers('requests\nhttpx\n');
      for (const send of [
        'requests.post(url, data=body)',
        'httpx.post(url, content=body)',
        'await httpx.AsyncClient().post(url, content=body)',
      ]) {
        const code = `import httpx, requests\nbody = b"x" * 900000\nreturn [len((${send}).content) for url in input["urls"]]`;
        expect((await call('net', { code, urls })).output, send).toEqual([900_000, 900_000]);
        expect((await call('net', { code, urls: [unlisted.url] })).error.code, send).toBe('NETWORK_DENIED');
      }
    },
  );

  test.runIf(hasPip())('gets wheels, once, and none of their code runs outside the sandbox', async () => {
    const { dir, addWheel } = startIndex();
    const mark = join(dir, 'ran');
    const leaveMark = `open(${JSON.stringify(mark)}, "w")`;
    const hash = addWheel('good', { 'good.py': 'VALUE = 1', 'good.pth': `import os; ${leaveMark}` });
    const sdist = join(dir, 'source-1.0.zip');
    writeFileSync(sdist, zipSync({ 'source-1.0/setup.py': strToU8(leaveMark) }));
    addWheel('indirect', {}, { metadata: `Requires-Dist: source @ file://${sdist}\n` });
    const code = 'import good\ndef execute(input, context): return good.VALUE';
    const pinned = `good==1.0 \\\n  --hash=sha256:${hash}\n`;
    const project = await startProject(
      pythonSkill('one', code, {}, pinned),
      pythonSkill('two', `${code} + 1`, {}, `# The same list.\n${pinned}`),
      pythonSkill('forged', code, {}, `good==1.0 --hash=sha256:${'0'.repeat(64)}`),
      pythonSkill('source', code, {}, 'source'),
      pythonSkill('indirect', code, {}, 'indirect'),
    );
    const [one, two, forged, source, indirect] = await Promise.all(
      ['one', 'two', 'forged', 'source', 'indirect'].map((id) => project.call(id)),
    );
    expect([one.output, two.output]).toEqual([1, 2]);
    expect(readdirSync(join(project.dir, '.skillyard/dependencies')).filter((name) => name[0] !== '.')).toHaveLength(1);
    expect(forged.error.message).toMatch(/do not match the hashes/i);
    expect(source.error.message).toContain('needs a wheel');
    expect(indirect.error.message).toContain('asks for source by URL');
    expect(existsSync(mark)).toBe(false);
  });
});

test('without Python only its skills are unavailable, and doctor passes', async () => {
  vi.stubEnv('SKILLYARD_PYTHON', '/nonexistent/python');
  onTestFinished(() => vi.unstubAllEnvs());
  const { call, dir } = await startProject(pythonSkill('plain', PLAIN), skill('echo', ECHO));
  expect((await call('plain')).error).toMatchObject({
    code: 'SKILL_UNAVAILABLE',
    message: expect.stringContaining('Install Python'),
  });
  expect((await call('echo')).ok).toBe(true);
  expect((await diagnose(dir)).find(({ name }) => name === 'python')).toMatchObject({
    ok: true,
    detail: expect.stringContaining('Install Python'),
  });
});

test('requirements.txt gives names, versions, markers and hashes, and nothing else', () => {
  const read = (text) => readRequirements(Buffer.from(text));
  expect(
    read('\ufeff# note\r\n  A_b [x, y] >= 1.0 , <2  # why\r\n\r\nc ; os_name == "posix" \\\r\n --hash sha256:AB'),
  ).toEqual(['A_b[x,y]>=1.0,<2', 'c ; os_name == "posix" --hash=sha256:ab']);
  const options = ['-r more.txt', '-e .', '--index-url https://a.test', 'a --no-binary :all:', 'a ; b -e c', 'a;-e c'];
  const places = ['./a', '/a', 'a.whl', 'a==1.zip', 'a @ https://a.test/a.whl', 'git+https://a.test/a', 'a==${V}'];
  for (const line of [...options, ...places]) expect(() => read(`good\n${line}`), line).toThrow();
  expect(() => readRequirements(Buffer.from('\ufeffhttpx', 'utf16le'))).toThrow('UTF-8');
});

async function startWithServers(requirements) {
  const echo = (request, response) => void request.toArray().then((chunks) => response.end(Buffer.concat(chunks)));
  const certificate = makeCertificate();
  vi.stubEnv('NODE_EXTRA_CA_CERTS', certificate.file);
  onTestFinished(() => vi.unstubAllEnvs());
  const [plain, unlisted, secure, silent] = await Promise.all([
    startMock(echo),
    startMock(echo),
    listen(createServer(certificate, echo)),
    startTcp((socket) => socket.once('data', () => socket.write('HTTP/1.0 200 OK\r\n\r\nthe first half'))),
  ]);
  const network_policy = { allowed_hosts: [plain.host, `localhost:${secure.port}`, silent.host], timeout_ms: 1000 };
  const { call } = await startProject(pythonSkill('net', ASYNC, { network_policy }, requirements));
  return { call, urls: [plain.url, `https://localhost:${secure.port}`], silent, unlisted };
}
