import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer, json } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { runCli } from './support/cli.js';
import { startMock } from './support/mock-server.js';
import { makeProject, ROOT } from './support/project.js';
import { openYard } from './support/yard.js';

const SKILLS = join(ROOT, 'examples/skills');
const read = (file) => readFileSync(join(SKILLS, file), 'utf8');

/** A copy of the examples in which each skill that uses the network can reach only its mock, or nothing. */
function copyExamples(mocks = {}) {
  const settings = parse(read('../skillyard.yaml'));
  for (const [id, entry] of Object.entries(settings.skills)) {
    const mock = mocks[id];
    if (entry.folders) entry.folders.docs = join(ROOT, 'examples/handbook');
    entry.allowed_hosts = mock ? [mock.host] : [];
    if (mock) entry.config[id === 'currency-converter' ? 'api_base_url' : 'base_url'] = `${mock.url}/api/`;
  }
  const dir = makeProject({ 'skillyard.yaml': stringify(settings) });
  cpSync(SKILLS, join(dir, 'skills'), { recursive: true });
  return dir;
}

/** `answer` gives a status and a JSON body for the nth request. */
async function startService(answer) {
  const requests = [];
  const mock = await startMock(async (request, response) => {
    requests.push({ url: request.url, body: request.method === 'POST' ? await json(request) : undefined });
    const [status, body] = answer(requests.length);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  return { ...mock, requests };
}

const rates = () => [200, [{ date: '2026-01-02', base: 'USD', quote: 'CNY', rate: 7.1 }]];
const reply = (model) => [200, { model, choices: [{ message: { content: 'Hello' }, finish_reason: 'stop' }] }];

test('the project passes its check without a warning', async () => {
  const { status, stdout } = await runCli(copyExamples(), ['check', '--json']);
  expect({ status, ...JSON.parse(stdout) }).toMatchObject({ status: 0, problems: [] });
});

test('every example in a manifest holds', async () => {
  const chat = await startService(() => reply('mock'));
  const mocks = { 'currency-converter': await startService(rates), 'llm-chat': chat, 'llm-chat-backup': chat };
  const { yard } = await openYard(copyExamples(mocks));
  for (const id of ['text-stats', 'text-diff', ...Object.keys(mocks)]) {
    for (const { input, output, error } of parse(read(`${id}/skill.yaml`)).examples) {
      const result = await yard.call(id, input);
      expect(result.error?.code, `${id}: ${result.error?.message}`).toBe(error);
      if (output) expect(result.output).toEqual(output);
    }
  }
});

test('handbook-search finds lines in the granted folder, and passes its own examples', async () => {
  const dir = copyExamples();
  const { yard } = await openYard(dir);
  const { output } = await yard.call('handbook-search', { query: 'LEAVE', limit: 2 });
  expect(output).toMatchObject({ matches: [{ file: 'leave.md', line: 1 }, { line: 3 }], more: true });
  const { status, stdout } = await runCli(dir, ['test', 'handbook-search']);
  expect(status, stdout).toBe(0);
});

test.skipIf(!existsSync('/usr/bin/chromium'))(
  'html-to-pdf prints a page once it is installed',
  async () => {
    const dir = makeProject({ 'skills/.keep': '' });
    const { stderr } = await runCli(dir, ['install', join(ROOT, 'examples/optional/html-to-pdf'), '--yes']);
    expect(stderr).toMatch(/programs +chromium/);
    const { yard } = await openYard(dir);
    const { output, error } = await yard.call('html-to-pdf', { html: '<title>Invoice 7</title><h1>Olá</h1>' });
    expect(error).toBeUndefined();
    const pdf = await buffer(await yard.files.read(output.pdf));
    expect(pdf.toString('latin1')).toMatch(/^%PDF-.*\(Invoice 7\)/s);
  },
  90_000,
);

test('the lockfile names no registry', () => {
  expect(read('text-diff/package-lock.json')).not.toMatch(/"resolved"|https?:/);
});

test('text-stats counts a long text as it counts a short one', async () => {
  const { yard } = await openYard(copyExamples());
  const text = "It's 3.5 km, e.g. by\r\nbike 👨‍👩‍👧. Go!\r\n".repeat(1000);
  const { output } = await yard.call('text-stats', { text });
  expect(output).toMatchObject({ characters: 33_000, words: 7000, sentences: 2000, lines: 2000 });
});

describe('currency-converter', () => {
  test('converts, and asks for a rate once', async () => {
    const service = await startService(rates);
    const { yard } = await openYard(copyExamples({ 'currency-converter': service }));
    const first = await yard.call('currency-converter', { from: 'usd', to: 'CNY', amount: 3 });
    const second = await yard.call('currency-converter', { from: 'USD', to: 'cny' });
    expect(first.output).toEqual({ from: 'USD', to: 'CNY', amount: 3, rate: 7.1, converted: 21.3, date: '2026-01-02' });
    expect(second.output).toMatchObject({ amount: 1, converted: 7.1 });
    expect(service.requests).toEqual([{ url: '/api/rates?base=USD&quotes=CNY' }]);
  });

  test("an unknown currency is the caller's mistake", async () => {
    const service = await startService((nth) => (nth === 1 ? [422, { message: 'invalid' }] : [200, []]));
    const { yard } = await openYard(copyExamples({ 'currency-converter': service }));
    for (const to of ['XXA', 'XXB']) {
      const result = await yard.call('currency-converter', { from: 'USD', to });
      expect(result).toMatchObject({ attempts: 1, error: { code: 'INVALID_INPUT' } });
    }
  });
});

describe('llm-chat', () => {
  async function ask(answer) {
    const [primary, backup] = [await startService(answer), await startService(() => reply('second'))];
    const { yard } = await openYard(copyExamples({ 'llm-chat': primary, 'llm-chat-backup': backup }));
    return { primary, backup, result: await yard.call('llm-chat', { system: 'Be brief.', prompt: 'Hi' }) };
  }

  test('retries a busy provider', async () => {
    const { primary, backup, result } = await ask((nth) => (nth < 3 ? [[429, 408][nth - 1], {}] : reply('first')));
    expect(result).toMatchObject({ attempts: 3, output: { reply: 'Hello', model: 'first', truncated: false } });
    expect(primary.requests[0]).toMatchObject({
      url: '/api/chat/completions',
      body: { model: 'llama3.2', messages: [{ content: 'Be brief.' }, { role: 'user', content: 'Hi' }] },
    });
    expect(backup.requests).toEqual([]);
  });

  test.each([
    [503, 3],
    [404, 1],
  ])('after status %i, asked %i times, the backup answers', async (status, asked) => {
    const { primary, result } = await ask(() => [status, {}]);
    expect(result).toMatchObject({ output: { model: 'second' }, degraded: { reason: expect.any(String) } });
    expect(primary.requests).toHaveLength(asked);
  });

  test('a rejected prompt goes back to the caller', async () => {
    const { primary, result } = await ask(() => [400, { error: { message: 'The prompt is too long' } }]);
    expect(result.error).toMatchObject({ code: 'INVALID_INPUT', message: expect.stringContaining('too long') });
    expect(primary.requests).toHaveLength(1);
  });

  test('the backup has the same code and contract', () => {
    const [first, second] = ['llm-chat', 'llm-chat-backup'].map((id) => {
      const { input_schema, output_schema } = parse(read(`${id}/skill.yaml`));
      return [read(`${id}/index.js`), input_schema, output_schema];
    });
    expect(second).toEqual(first);
  });
});
