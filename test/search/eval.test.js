import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { makeProject, ROOT, writeFiles } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { described, SKILLS, settings, startChat } from './fixtures.js';

const open = (dir) => openProject(dir, { longLived: false });

test('example requests are scored against an index that does not hold them', async () => {
  const { runtime } = await open(makeProject(SKILLS));
  const ask = async (caller, query) => (await runtime.search.find(caller, query)).map(({ id }) => id);
  const misses = [{ query: 'Should I pack an umbrella?', relevant: ['forecast'], got: [] }];
  expect(await runtime.search.evaluate(OPERATOR, { ask })).toEqual({
    queries: 2,
    skills: 3,
    mode: 'words',
    search: { ndcg_at_5: 0.5, recall_at_1: 0.5, recall_at_5: 0.5, misses },
    ask: { accuracy: 0.5, misses },
  });
  expect(await ask(OPERATOR, 'umbrella')).toEqual(['forecast']);
  const down = () => Promise.reject(new Error('The model is down.'));
  await expect(runtime.search.evaluate(OPERATOR, { ask: down })).rejects.toThrow('The model is down.');
});

test('a file is read as people save it, and a fault in it names its line', async () => {
  const { runtime, dir } = await open(makeProject(SKILLS));
  const evaluate = (content) => {
    writeFiles(dir, { 'queries.jsonl': content });
    return runtime.search.evaluate(OPERATOR, { file: join(dir, 'queries.jsonl') });
  };
  const good = '{"query": "convert money in a city", "relevant": "Forecast "}';
  const { search } = await evaluate(`\uFEFF${good}\r\n\r\n`);
  expect(search).toMatchObject({ ndcg_at_5: 1 / Math.log2(3), recall_at_1: 0, recall_at_5: 1 });

  for (const [content, message] of [
    [`${good}\n{"query": "a", "relevant": ["forcast"]}`, /:2: .*"forcast"\. Did you mean forecast\?/],
    ['{"query": "a", "relevant": []}', /:1: "relevant" must list/],
    ['{"relevant": ["forecast"]}', /:1: .*no "query"/],
    ['[\n', /:1: The line is not JSON/],
    ['\n', /holds no queries/],
    [Buffer.from(good, 'utf16le'), /Save it as UTF-8/],
  ]) {
    await expect(evaluate(content)).rejects.toThrow(message);
  }
});

test('the command scores ask as well when a model is set', async () => {
  const call = { id: '1', type: 'function', function: { name: 'exchange', arguments: '{}' } };
  const { llm, bodies } = await startChat(() => ({ tool_calls: [call] }));
  const row = (query, id) => JSON.stringify({ query, relevant: [id] });
  const queries = [row('convert money', 'exchange'), row('weather in a city for my money', 'forecast')].join('\n');
  const dir = makeProject(SKILLS, settings({ llm }), { 'queries.jsonl': queries });
  const { stdout, status } = await runCli(dir, ['eval', join(dir, 'queries.jsonl')]);
  expect(stdout).toMatch(/nDCG@5 +1\.000.*ask +accuracy +0\.500/s);
  expect(stdout).toMatch(/forecast +exchange +weather in a city/);
  expect([status, bodies.length]).toEqual([0, 2]);
});

test('check warns of vague and confusable descriptions, and of no others', async () => {
  const dir = makeProject(
    described('todo', 'TODO'),
    described('weather', 'A useful tool that gets the weather.'),
    described('chuli', '处理数据的工具'),
    described('city-now', 'Get the current temperature for a city.'),
    described('city-temp', 'Gets current temperatures in a given city'),
    described('github-bugs', 'Lists the open bugs of a GitHub repository by label, author and milestone.'),
    described('gitlab-bugs', 'Lists the open bugs of a GitLab repository by label, author and milestone.'),
    described('mail', 'Sends a letter by post.', { fallback_skill_id: 'post' }),
    described('post', 'Sends a letter by courier post.'),
    described('tianqi', '查询城市的天气预报。'),
  );
  cpSync(join(ROOT, 'examples/skills'), join(dir, 'skills/examples'), { recursive: true });
  const { runtime } = await open(dir);
  const skills = runtime.skills.callable(OPERATOR);
  expect(skills.map(({ id }) => id)).toEqual(expect.arrayContaining(['llm-chat', 'llm-chat-backup', 'mail']));
  const problems = await runtime.search.problemsOf(skills);
  expect(problems.map(({ file }) => file.split('/')[1])).toEqual(['chuli', 'todo', 'weather', 'city-temp']);
  expect(await runtime.search.problemsOf([runtime.skills.find(OPERATOR, 'city-now')])).toMatchObject([
    { severity: 'warning', message: expect.stringContaining('"city-now" with "city-temp"') },
  ]);
});
