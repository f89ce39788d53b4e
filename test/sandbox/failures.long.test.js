import { describe, expect, test, vi } from 'vitest';
import { SharedProcessLost } from '../../src/core/call.js';
import { FOREVER, makeSkill, SCRIPTED, startRunner, WAIT } from '../kinds/harness.js';
import { startMock } from '../support/mock-server.js';
import { PYTHON, scriptedPython } from '../support/python.js';

const FAULTS = [
  ['an endless loop', 'for (;;);', 'TIMEOUT', /within 400 ms/],
  ['a Buffer leak', 'const all = []; for (;;) all.push(Buffer.alloc(4e6, 1));', 'PROCESS_OOM', /memory_mb/],
  ['a heap leak', 'const all = []; for (;;) all.push(new Array(1e4).fill(all));', 'PROCESS_OOM', /memory_mb/],
  ['a throw in a timer', `setTimeout(() => { throw new Error('late'); }); ${FOREVER}`, 'PROCESS_CRASHED', /late/],
  ['an unhandled rejection', `Promise.reject(new Error('lost')); ${FOREVER}`, 'PROCESS_CRASHED', /lost/],
  ['process.exit', 'process.exit(3);', 'PROCESS_CRASHED', /process\.exit\(3\)/],
  ['process.abort', 'process.abort();', 'PROCESS_CRASHED', /SIGABRT/],
  ['a flood of printing', "for (;;) console.log('x'.repeat(2000));", 'TOO_LARGE', /flooding/],
  [
    'a flood on descriptor 1',
    "for (;;) try { require('fs').writeSync(1, 'x'.repeat(60000)); } catch {}",
    'TOO_LARGE',
    /flooding/,
  ],
  ['garbage on the channel', `require('fs').writeSync(3, 'garbage'); ${FOREVER}`, 'PROCESS_CRASHED', /descriptor 3/],
  [
    'a reply to no call',
    `require('fs').writeSync(3, '{"jsonrpc":"2.0","id":999,"result":1}\\n'); ${FOREVER}`,
    'PROCESS_CRASHED',
    /descriptor 3/,
  ],
  [
    'a frame without end',
    "for (;;) try { require('fs').writeSync(3, '{'.repeat(60000)); } catch {}",
    'TOO_LARGE',
    /message of over/,
  ],
];

const PYTHON_FAULTS = [
  ['an endless loop', 'while True: pass', 'TIMEOUT', /within 400 ms/],
  ['a leak of large objects', 'all = []\nwhile True: all.append(bytearray(4000000))', 'PROCESS_OOM', /memory_mb/],
  ['a leak of small ones', 'sys.all = []\nwhile True: sys.all.append(bytes(400))', 'PROCESS_OOM', /memory_mb/],
  ['sys.exit', 'sys.exit(3)', 'PROCESS_CRASHED', /status 3/],
  ['os.abort', 'os.abort()', 'PROCESS_CRASHED', /SIGABRT/],
  ['a flood of printing', "while True: print('x' * 2000)", 'TOO_LARGE', /flooding/],
  ['a flood on descriptor 1', "while True: os.write(1, b'x' * 60000)", 'TOO_LARGE', /flooding/],
  ['garbage on the channel', "os.write(3, b'garbage'); time.sleep(60)", 'PROCESS_CRASHED', /descriptor 3/],
  ['a frame without end', "while True: os.write(3, b'{' * 60000)", 'TOO_LARGE', /message of over/],
];

const GUESTS = [
  { name: 'Node', files: SCRIPTED, faults: FAULTS, possible: true },
  { name: 'Python', files: { 'main.py': scriptedPython() }, faults: PYTHON_FAULTS, possible: PYTHON },
];

for (const { name, files, faults, possible } of GUESTS) {
  test.runIf(possible).each(faults)(`in ${name}, %s costs only its own call`, (_, ...fault) =>
    expectAlone(files, ...fault),
  );
}

test.runIf(PYTHON).each([
  ['plain', 'context.signal.wait(); print(context.signal.reason)'],
  ['async', 'try: await asyncio.sleep(60)\nfinally: print(context.signal.reason)'],
])('a shared process of %s Python survives a timeout that the code honours', async (style, code) => {
  const { run, printed } = startRunner();
  const skill = makeSkill(
    { 'main.py': scriptedPython({ isAsync: style === 'async' }) },
    { side_effect: false, timeout_ms: 300 },
  );
  const { output: pid } = await run(skill);
  for (const result of await Promise.all([run(skill, { code }), run(skill, { code })]))
    expect(result.code).toBe('TIMEOUT');
  await vi.waitUntil(() => printed('timeout').length === 2, WAIT);
  await vi.waitUntil(async () => (await run(skill)).output === pid, WAIT);
});

async function expectAlone(files, code, expected, words) {
  const { run, begin, logs } = startRunner();
  const guilty = makeSkill(files, { limits: { memory_mb: 48 }, timeout_ms: expected === 'TIMEOUT' ? 400 : 30_000 });
  const bystander = makeSkill(SCRIPTED, { id: 'bystander' });
  const { output: pid } = await run(bystander);
  const { call, result } = begin(guilty, { code });
  let failure;
  void result.then((settled) => (failure = settled));
  while (!failure)
    expect(await run(bystander, { code: 'await sleep(10); return process.pid' })).toEqual({ output: pid });
  expect(failure.code).toBe(expected);
  expect(failure.error.message).toMatch(words);
  expect(failure.error).not.toBeInstanceOf(SharedProcessLost);
  expect(call.attempt.began).toBe(true);
  expect(await run(guilty)).toEqual({ output: expect.any(Number) });
  expect(logs.length).toBeLessThan(5000);
}

describe('a shared process', () => {
  test.each([
    ['process.exit(1)', 'PROCESS_CRASHED'],
    ['for (;;);', 'TIMEOUT'],
  ])('that ends by %s blames none of its calls', async (code, expected) => {
    const { run } = startRunner();
    const skill = makeSkill(SCRIPTED, { side_effect: false, timeout_ms: 400 });
    await run(skill);
    for (const { error } of await Promise.all([run(skill, { code: FOREVER }), run(skill, { code })])) {
      expect(error).toBeInstanceOf(SharedProcessLost);
      expect(error.code).toBe(expected);
    }
  });

  test('lets the others finish when a call ignores its signal, and takes no new ones', async () => {
    const { run, begin, printed, alive } = startRunner();
    const skill = makeSkill(SCRIPTED, { side_effect: false });
    const stubborn = begin(skill, { code: `console.log('started'); ${FOREVER}` });
    const patient = run(skill, { code: 'await sleep(700); return process.pid' });
    await vi.waitUntil(() => printed('started').length, WAIT);
    stubborn.call.cancellation.cancel('cancelled');
    expect((await stubborn.result).code).toBe('CANCELLED');
    const { output: next } = await run(skill);
    expect((await patient).output).toEqual(expect.any(Number));
    expect((await patient).output).not.toBe(next);
    await vi.waitUntil(() => alive().length === 1, WAIT);
  });

  test('survives a timeout that the code honours', async () => {
    const { run, printed } = startRunner();
    const skill = makeSkill(SCRIPTED, { side_effect: false, timeout_ms: 300 });
    const { output: pid } = await run(skill);
    const code = `await require('events').once(context.signal, 'abort'); console.log(context.signal.reason.name);`;
    for (const { error } of await Promise.all([run(skill, { code }), run(skill, { code })])) {
      expect(error.code).toBe('TIMEOUT');
      expect(error).not.toBeInstanceOf(SharedProcessLost);
    }
    await vi.waitUntil(() => printed('TimeoutError').length === 2, WAIT);
    await vi.waitUntil(async () => (await run(skill)).output === pid, WAIT);
  });
});

describe('a skill with side effects', () => {
  test.each([FOREVER, `await require('events').once(context.signal, 'abort');`])(
    'is answered only once its process is gone: %s',
    async (wait) => {
      const { begin, printed, alive } = startRunner();
      const { call, result } = begin(makeSkill(SCRIPTED), { code: `console.log('started'); ${wait}` });
      await vi.waitUntil(() => printed('started').length, WAIT);
      call.cancellation.cancel('shutdown');
      expect((await result).code).toBe('CANCELLED');
      expect(alive()).toEqual([]);
    },
  );

  test('keeps a result that it gave in time, though the host was too busy to read it', async () => {
    const { run } = startRunner();
    const skill = makeSkill(SCRIPTED, { timeout_ms: 300 });
    await run(skill);
    await new Promise(setImmediate);
    const result = run(skill, { code: 'return 1' });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
    expect(await result).toEqual({ output: 1 });
  });

  test('is not blamed for a process that was killed just before', async () => {
    const { run } = startRunner();
    const skill = makeSkill(SCRIPTED);
    let { output: pid } = await run(skill);
    for (let round = 0; round < 4; round++) {
      process.kill(pid, 'SIGKILL');
      const result = await run(skill);
      expect(result).toEqual({ output: expect.any(Number) });
      pid = result.output;
    }
  });

  test('is not blamed for a crash that the call before left behind', async () => {
    const { run } = startRunner();
    const skill = makeSkill(SCRIPTED);
    expect(await run(skill, { code: "Promise.reject(new Error('left behind')); return 1" })).toEqual({ output: 1 });
    expect(await run(skill, { code: 'return 2' })).toEqual({ output: 2 });
  });

  test('is not blamed for a process that hung while idle', async () => {
    const { run, printed } = startRunner();
    const skill = makeSkill(SCRIPTED, { timeout_ms: 400 });
    await run(skill, { code: "setTimeout(() => { console.log('hanging'); for (;;); }, 100)" });
    await vi.waitUntil(() => printed('hanging').length, WAIT);
    expect(await run(skill, { code: 'return 2' })).toEqual({ output: 2 });
  });
});

test('a refused host is named, with the line that allows it, in a failure and in a crash', async () => {
  const { run } = startRunner();
  const { host, url } = await startMock((_, response) => response.end('hello'));
  const skill = makeSkill(SCRIPTED);
  const denied = await run(skill, { code: `await fetch('${url}')` });
  expect(denied.code).toBe('NETWORK_DENIED');
  expect(denied.error.message).toContain(`allowed_hosts: ["${host}"]`);
  const crash = await run(skill, { code: `require('http').get('${url}'); ${FOREVER}` });
  expect(crash.code).toBe('PROCESS_CRASHED');
  expect(crash.error.details.host).toBe(host);
  const allowed = makeSkill(SCRIPTED, { hosts: [host], side_effect: false });
  const code = `return (await fetch('${url}')).text()`;
  for (let round = 0; round < 3; round++) expect(await run(allowed, { code })).toEqual({ output: 'hello' });
});
