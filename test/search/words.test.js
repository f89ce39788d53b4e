import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, startServer } from '../support/cli.js';
import { makeProject, writeFiles } from '../support/project.js';
import { OPERATOR, openProject, startProject } from '../support/runtime.js';
import { until } from '../support/until.js';
import { described, idsFound, SKILLS, settings } from './fixtures.js';
import { hasSet, readSet } from './retrieval-sets.js';

const nested = { type: 'array', items: { type: 'object', properties: { assigneeLogin: { enum: ['octocat'] } } } };
const MORE = {
  ...described('open_ticket', 'Opens a GitHub issue.', {
    name: 'Résumé of bugs',
    input_schema: { type: 'object', properties: { people: nested } },
  }),
  ...described('hello-world', 'Shows that all is well.'),
  ...described('who', 'Names the signed-in person.'),
  ...described('payroll', 'Pays money, as money is owed.', { auth_required: true }),
};

test('finds skills by every part of their manifests, in English and Chinese', async () => {
  const { runtime } = await startProject(SKILLS, MORE);
  const firsts = {
    'converting a currency': 'exchange',
    ＷＥＡＴＨＥＲ: 'forecast',
    umbrellas: 'forecast',
    outdoors: 'forecast',
    finance: 'exchange',
    ticket: 'open_ticket',
    github: 'open_ticket',
    resume: 'open_ticket',
    assignee: 'open_ticket',
    octocat: 'open_ticket',
    请帮我看看熔断了没有: 'breaker-state',
    ' Who ': 'who',
    'Hello!': 'hello-world',
    foreca: 'forecast',
    [`${'lorem '.repeat(1_000_000)} weather`]: 'forecast',
  };
  for (const [query, id] of Object.entries(firsts)) {
    expect((await idsFound(runtime, query))[0], query.slice(-40)).toBe(id);
  }
  for (const query of ['zebra', 'could you please', '?!', 'constructor __proto__']) {
    expect(await idsFound(runtime, query)).toEqual([]);
  }
  expect(await runtime.search.find(OPERATOR, 'weather')).toEqual([
    {
      id: 'forecast',
      score: expect.any(Number),
      description: 'Gives the weather expected in a city over the next days.',
      version: '0.0.0',
      tags: ['outdoors'],
      side_effect: false,
    },
  ]);

  expect(await idsFound(runtime, 'money weather', { tags: ['Outdoors'] })).toEqual(['forecast']);
  expect(await idsFound(runtime, 'money weather', { group: 'finance' })).toEqual(['exchange']);
  for (const [text, options] of [[' '], [7], ['a', { limit: 0 }], ['a', { limit: 101 }], ['a', { tags: 'x' }]]) {
    await expect(runtime.search.find(OPERATOR, text, options)).rejects.toMatchObject({ code: 'INVALID_INPUT' });
  }
});

test('what a caller may not see takes no place and moves no score, and edits are followed', async () => {
  const { runtime, dir } = await startProject(SKILLS, MORE);
  const stranger = { id: 'local', roles: [], door: 'http', anonymous: true, unrestricted: true };
  expect(await idsFound(runtime, 'money', { limit: 1 })).toEqual(['payroll']);
  const seen = await runtime.search.find(stranger, 'money', { limit: 1 });
  expect(seen).toMatchObject([{ id: 'exchange' }]);
  expect(await idsFound(runtime, 'payroll', {}, stranger)).toEqual([]);

  rmSync(join(dir, 'skills/payroll'), { recursive: true });
  await until(async () => (await idsFound(runtime, 'payroll')).length === 0);
  expect(await runtime.search.find(stranger, 'money', { limit: 1 })).toEqual(seen);

  writeFiles(dir, { ...described('forecast', 'Predicts the tides.'), ...described('moon', 'Explains the tides.') });
  await until(async () => (await idsFound(runtime, 'tide')).length === 2);
  expect(await idsFound(runtime, 'weather')).toEqual([]);
  await runtime.releases.disable(OPERATOR, 'moon');
  expect(await idsFound(runtime, 'tide')).toEqual(['forecast']);
});

test('a right that is taken away ends at once', async () => {
  const allowing = (...allow) => settings({ roles: { clerk: { allow } } });
  const { runtime, dir } = await startProject(SKILLS, allowing('exchange'));
  const clerk = { id: 'clerk', roles: ['clerk'], door: 'http' };
  expect(await idsFound(runtime, 'money weather', {}, clerk)).toEqual(['exchange']);
  writeFiles(dir, allowing('forecast'));
  await until(() => runtime.skills.find(clerk, 'forecast'));
  expect(await idsFound(runtime, 'money weather', {}, clerk)).toEqual(['forecast']);
});

test('the command and the route search', async () => {
  const dir = makeProject(SKILLS);
  const [{ stdout }, { request }] = await Promise.all([
    runCli(dir, ['search', 'weather', 'money', '--group', 'finance']),
    startServer(dir),
  ]);
  expect(stdout).toMatch(/^ID +SCORE +DESCRIPTION\nexchange +[\d.]+ +Converts money between currencies\.\n$/);
  const { body } = await request('GET', '/v1/search?q=weather+money&tags=outdoors&limit=3');
  expect(body).toMatchObject({ items: [{ id: 'forecast' }] });
  expect((await request('GET', '/v1/search')).status).toBe(400);
});

test.for([
  ['toole', 0.54],
  ['bfcl', 0.83],
  ['zh', 0.95],
])('word search on %s keeps an nDCG@5 of %f', async ([name, floor], { skip }) => {
  skip(!hasSet(name), 'the data is absent');
  const { files, tools, queries } = readSet(name);
  const { runtime } = await openProject(makeProject(files), { longLived: false });
  const { skills, search } = await runtime.search.evaluate(OPERATOR, { file: queries });
  expect(skills).toBe(tools);
  expect(search.ndcg_at_5).toBeGreaterThanOrEqual(floor);
});
