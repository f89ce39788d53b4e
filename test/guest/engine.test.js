import { execFileSync } from 'node:child_process';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { makeSkill, startRunner, WAIT } from '../kinds/harness.js';

const MIB = 2 ** 20;

test("a skill runs under V8's default flags, before and after a fetch, so Node's precompiled modules hold", async () => {
  const server = createServer((_, response) => response.end('hello'));
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => server.close());
  const host = `127.0.0.1:${server.address().port}`;
  const code = `const tag = require('v8').cachedDataVersionTag;
    module.exports = async () => [tag(), await (await fetch('http://${host}')).text(), tag(), typeof gc];`;
  const plain = Number(execFileSync(process.execPath, ['--print', 'String(v8.cachedDataVersionTag())']));
  const { output } = await startRunner().run(makeSkill(code, { hosts: [host] }));
  expect(output).toEqual([plain, 'hello', plain, 'undefined']);
});

test("a skill's own WebAssembly compiles in either way, and fails as usual", async () => {
  const code = `const empty = Buffer.from('0061736d01000000', 'hex');
    class Own extends WebAssembly.Module {}
    module.exports = async () => [
      new Own(empty) instanceof Own,
      (await WebAssembly.compile(empty)) instanceof WebAssembly.Module,
      await WebAssembly.compile(Buffer.from('wasm_on_headers_complete')).catch((error) => error.name),
    ];`;
  expect((await startRunner().run(makeSkill(code))).output).toEqual([true, true, 'CompileError']);
});

test('the young generation grows for code that allocates, and shrinks once the process is idle', async () => {
  const code = `const young = () => require('v8').getHeapSpaceStatistics().find((space) => space.space_name === 'new_space').space_size;
    module.exports = (_, { logger }) => {
      // So much growth is worth a collection after a short pause.
      globalThis.held = Buffer.alloc(${80 * MIB});
      for (let round = 0; round < 10; round++) Array.from({ length: 100_000 }, (_, id) => ({ id, name: 'n' + id }));
      setInterval(() => young() <= ${4 * MIB} && logger.info('small again'), 50);
      return young();
    };`;
  const { run, printed } = startRunner();
  expect((await run(makeSkill(code))).output).toBeGreaterThan(8 * MIB);
  await expect.poll(() => printed('small again'), WAIT).not.toEqual([]);
});
