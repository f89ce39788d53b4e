import { expect, test, vi } from 'vitest';
import { Redactor } from '../../src/sandbox/process/redactor.js';
import { makeSkill, SCRIPTED, startRunner, WAIT } from './harness.js';

const SHARED = { COMMON: 'common-0123456789' };

function as(user, key = `key-of-${user}-Zq7Zq7Zq7Zq7`) {
  const values = { ...SHARED, KEY: key };
  const mask = (text) => Object.values(values).reduce((masked, value) => masked.replaceAll(value, '[masked]'), text);
  return {
    caller: { id: user, roles: [], door: 'http', tenant: 'acme' },
    secrets: { identity: `${user}:${key}`, values, shared: SHARED, mask },
  };
}

test("a process and its cache serve one set of secrets, and onInit gets no user's", async () => {
  const { run, alive } = startRunner({ limits: { idle_ms: 1500 } });
  const code = `${SCRIPTED}; module.exports.onInit = ({ secrets }) => { globalThis.atInit = secrets; };`;
  const skill = makeSkill(code, { side_effect: false, cache: 'shared' });
  const look = {
    code: `const cached = await context.cache.get('k');
      await context.cache.set('k', context.secrets.KEY);
      return { pid: process.pid, cached, atInit, secrets: context.secrets, tenant: context.caller.tenant }`,
  };
  const { output: first } = await run(skill, look, as('user1'));
  expect(first).toEqual({ pid: first.pid, atInit: SHARED, secrets: as('user1').secrets.values, tenant: 'acme' });
  expect((await run(skill, look, as('user1'))).output).toMatchObject({ pid: first.pid, cached: first.secrets.KEY });
  for (const other of [as('user2'), as('user1', 'rotated-0123456789')]) {
    const { output } = await run(skill, look, other);
    expect(output.pid).not.toBe(first.pid);
    expect(output.cached).toBeUndefined();
  }
  await vi.waitUntil(() => alive().length === 0 && skill.code.ready.pins === 0, WAIT);
});

test("all of a skill's pools have one share of the cap, and every user gets a turn", async () => {
  const { run, peak } = startRunner({ limits: { processes: 4 } });
  const skill = makeSkill(SCRIPTED);
  const users = ['a', 'b', 'c', 'd', 'e'];
  const results = await Promise.all(users.map((user) => run(skill, { code: 'return context.secrets.KEY' }, as(user))));
  expect(results).toEqual(users.map((user) => ({ output: as(user).secrets.values.KEY })));
  expect(peak.processes).toBe(3);
});

test('no part of a secret is left in logs, progress, errors or last words, wherever they are cut', async () => {
  const { run, runner, logs } = startRunner();
  const skill = makeSkill(SCRIPTED);
  const said = [];
  const fields = { ...as('user1'), onProgress: ({ message }) => said.push(message) };
  const texts = `const { KEY } = context.secrets;
    const texts = [KEY, KEY.repeat(2000), ...[990, 7990, 8180, 9205, 9990].map((at) => 'x'.repeat(at) + KEY)];`;
  const print = `for (const text of texts) {
      console.log(text); context.logger.info({ text }); context.progress(1, 2, text);
      require('fs').writeSync(1, text.slice(0, 10)); await sleep(2); require('fs').writeSync(1, text.slice(10) + '\\n');
    }`;
  for (const code of [
    print,
    'throw new Error(texts[1])',
    `setTimeout(() => { throw new Error(texts[4]); }); await sleep(5000)`,
    "require('fs').writeSync(2, texts[1]); process.kill(process.pid, 'SIGTERM'); await sleep(5000)",
  ]) {
    said.push((await run(skill, { code: texts + code }, fields)).error?.message);
  }
  const failing = makeSkill(
    `${SCRIPTED}; module.exports.onInit = ({ secrets }) => { throw new Error(secrets.COMMON); };`,
  );
  await expect(runner.tryLoad(failing, fields.secrets)).rejects.toThrow(/does not load.*\[masked\]/);
  const all = JSON.stringify([said, logs]);
  expect(all).toContain('[masked]');
  expect(all.match(/.{0,20}(key-|Zq7|common-).{0,20}/g)).toBeNull();
});

test.each([
  [
    'GET https://user1:p@ss@example.com/a?token=abc&page=2 failed',
    'GET https://user1:***@example.com/a?token=***&page=2 failed',
  ],
  ['redis://:hunter2@db:6379', 'redis://:***@db:6379'],
  ['https://ghp_abc@example.com/x', 'https://***@example.com/x'],
  ['"/v1?apiKey=a&X-Amz-Signature=b&key=c&monkey=d"', '"/v1?apiKey=***&X-Amz-Signature=***&key=***&monkey=d"'],
  ['https://example.com:8080/@user1?q=a@b', 'https://example.com:8080/@user1?q=a@b'],
])('credentials are taken out of %s', (text, masked) => {
  expect(new Redactor().shorten(text)).toBe(masked);
});
