import { transformSync } from 'esbuild';
import { expect, test } from 'vitest';
import { makeSkill, SCRIPTED, startRunner } from '../kinds/harness.js';

const METHODS = "onInit() { this.word = 'ready'; }, execute() { return this.word; }";

test.each([
  ['index.js', "let word; module.exports = () => word; module.exports.onInit = () => { word = 'ready'; };"],
  ['index.js', "let word; exports.execute = () => word; exports.onInit = () => { word = 'ready'; };"],
  ['index.cjs', `module.exports = { ${METHODS} };`],
  ['index.js', "exports.__esModule = true; let w; exports.default = () => w; exports.onInit = () => { w = 'ready'; };"],
  ['index.mjs', "let word; export default () => word; export function onInit() { word = 'ready'; }"],
  ['index.mjs', "const word = await Promise.resolve('ready'); export async function execute() { return word; }"],
  ['index.mjs', `export default { ${METHODS} };`],
  ['index.mjs', `export const skill = { ${METHODS} };`],
  ['index.mjs', `export default class { ${METHODS.replace('},', '}')} }`],
])('%s: %s', async (entry, code) => {
  expect(await startRunner().run(makeSkill({ [entry]: code }))).toEqual({ output: 'ready' });
});

test('a failed require does not tell where Skillyard is installed', async () => {
  const { error } = await startRunner().run(makeSkill("module.exports = () => require('./absent');"));
  expect(error.message).toMatch(/absent.*index\.js/s);
  expect(error.message).not.toContain('guest/main');
});

test("a Worker's heap has the skill's limit too", async () => {
  const limit = "require('v8').getHeapStatistics().heap_size_limit";
  const code = `const { Worker } = require('worker_threads');
    module.exports = () => new Promise((resolve) =>
      new Worker(\`require('worker_threads').parentPort.postMessage(${limit})\`, { eval: true })
        .on('message', (ofWorker) => resolve([${limit}, ofWorker])));`;
  const { output } = await startRunner().run(makeSkill(code));
  expect(output[1]).toBeLessThanOrEqual(output[0]);
  expect(output[1]).toBeGreaterThan(128 * 2 ** 20);
  expect(output[1]).toBeLessThan(160 * 2 ** 20);
});

test('onInit runs once with no caller, and validateInput refuses before the code runs', async () => {
  const { run, printed } = startRunner();
  const skill = makeSkill(
    `const inits = [];
    module.exports = {
      async onInit(context) { await context.cache.set('k', 1); inits.push([Object.keys(context), context.config]); },
      validateInput({ n }) { if (n < 0) throw new Error('n is negative'); return n !== 0; },
      execute() { console.log('ran'); return inits; },
    };`,
    { config: { unit: 'kg' } },
  );
  expect((await run(skill, { n: -1 })).error).toMatchObject({
    code: 'INVALID_INPUT',
    message: 'n is negative',
    noEffect: true,
  });
  expect((await run(skill, { n: 0 })).code).toBe('INVALID_INPUT');
  expect(printed('ran')).toEqual([]);
  expect(await run(skill, { n: 1 })).toEqual({
    output: [[['logger', 'cache', 'config', 'folders', 'secrets'], { unit: 'kg' }]],
  });
});

test('context describes the call, and progress arrives in order', async () => {
  const progress = [];
  const code = `const { logger, cache, progress, signal, ...facts } = { ...context };
    progress(1); progress(2, 2, 'all'); return { ...facts, aborted: signal.aborted };`;
  const fields = { sessionId: 's', idempotencyKey: 'k', attempts: 2, onProgress: (each) => progress.push(each) };
  expect((await startRunner().run(makeSkill(SCRIPTED), { code }, fields)).output).toEqual({
    config: {},
    secrets: {},
    files: {},
    folders: {},
    callId: 'call-1',
    traceId: 'trace-1',
    userId: 'operator',
    sessionId: 's',
    idempotencyKey: 'k',
    attempt: 2,
    caller: { roles: ['admin'], door: 'library' },
    aborted: false,
  });
  expect(progress).toEqual([{ done: 1 }, { done: 2, total: 2, message: 'all' }]);
});

test('what overlapping calls print is logged under each of them', async () => {
  const { run, logs } = startRunner();
  const skill = makeSkill(SCRIPTED, { side_effect: false });
  const code = `await sleep(5); const id = context.callId;
    console.log(id); console.error(id); process.stderr.write(id + '\\n'); context.logger.debug('%s', id);`;
  await Promise.all([run(skill, { code }), run(skill, { code })]);
  for (const id of ['call-1', 'call-2']) {
    expect(logs.filter(({ call_id }) => call_id === id).map(({ level, message }) => [level, message])).toEqual(
      ['info', 'error', 'warn', 'debug'].map((level) => [level, id]),
    );
  }
});

test('outputs and throws become results and errors, in one process', async () => {
  const { run, children } = startRunner({ limits: { output_bytes: 6e6 } });
  const skill = makeSkill(SCRIPTED);
  const failed = (message, more) => ({
    code: 'SKILL_EXECUTION_FAILED',
    message: expect.stringMatching(message),
    ...more,
  });
  const invalid = (words) => ({ code: 'INVALID_OUTPUT', message: expect.stringContaining(words) });
  for (const [code, error] of [
    ["throw new Error('plain')", failed(/^plain$/, { retryable: true, noEffect: false })],
    ["throw 'text'", failed(/^text$/)],
    ['throw null', failed(/^null$/)],
    ["throw new Error('outer', { cause: new Error('inner') })", failed(/^outer: inner$/)],
    ["throw { message: 'm', retryable: false, effect: 'none' }", failed(/m/, { retryable: false, noEffect: true })],
    ["throw { message: 'm', code: 'INVALID_INPUT' }", { code: 'INVALID_INPUT', noEffect: true }],
    ["throw { message: 'm', code: 'NETWORK_DENIED' }", failed(/m/)],
    ["require('fs').writeFileSync('new.txt', '')", failed(/scratch: true/)],
    [`require('fs').readFileSync(${JSON.stringify(import.meta.filename)})`, failed(/Put the file there/)],
    ['context.secrets.API_KEY.trim()', failed(/required_secrets: \[API_KEY\]/)],
    ["structuredClone(await context.secrets); throw new Error('unrelated')", failed(/^unrelated$/)],
    ["require('child_process').execFileSync(process.execPath, ['-v'])", failed(/start no programs/)],
    ['return 1n', invalid('BigInt')],
    ['const a = {}; a.a = a; return a', invalid('circular')],
    ['return () => {}', invalid('function')],
    ['return { rates: [1, 0 / 0] }', invalid('output.rates[1] is NaN')],
    ['return { all: new Map([[1, 2]]) }', invalid('output.all is a Map')],
    ['return { late: sleep(1) }', invalid('await')],
    ["return '语'.repeat(2.1e6)", { code: 'TOO_LARGE' }],
  ]) {
    expect((await run(skill, { code })).error, code).toMatchObject(error);
  }
  expect(await run(skill, { code: '' })).toEqual({ output: null });
  expect(await run(skill, { code: 'return [null, {}, new Date(0)]' })).toEqual({
    output: [null, {}, '1970-01-01T00:00:00.000Z'],
  });
  const text = '语\u2028😀'.repeat(400_000);
  expect((await run(skill, { code: `return ${JSON.stringify(text)}` })).output === text).toBe(true);
  expect(children).toHaveLength(1);
});

test("a stack goes to the log, and points at the author's line", async () => {
  const { run, logs } = startRunner();
  const source =
    "interface Input {\n  n: number;\n}\nexport default (input: Input) => {\n  throw new Error('here');\n};";
  const { code } = transformSync(source, { loader: 'ts', sourcemap: 'inline', sourcefile: 'index.ts' });
  expect((await run(makeSkill({ 'index.mjs': code }))).error.message).toBe('here');
  expect(logs.at(-1)).toMatchObject({ level: 'error', call_id: 'call-1' });
  expect(logs.at(-1).message).toMatch(/^Error: here\n.*[( ]index\.ts:5:9\)?$/);
});

test('questions about the machine get harmless answers, and relative paths start in the skill', async () => {
  const code = `import { readFileSync } from 'node:fs';
    import { homedir, networkInterfaces, userInfo } from 'node:os';
    export default () => [homedir(), userInfo().username, networkInterfaces(), readFileSync('data.txt', 'utf8')];`;
  const { output } = await startRunner().run(makeSkill({ 'index.mjs': code, 'data.txt': 'asset' }));
  expect(output).toEqual(['/nonexistent', 'skill', {}, 'asset']);
});
