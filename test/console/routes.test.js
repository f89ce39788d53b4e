import { expect, test } from 'vitest';
import { serve } from '../auth/callers-fixtures.js';
import { makeProject, skill } from '../support/project.js';
import { OPERATOR } from '../support/runtime.js';

const PURE = { side_effect: false };
const TALKS = `const waiting = [];
module.exports = async ({ name }, { logger, progress }) => {
  await new Promise((resolve) => waiting.push(resolve) === 2 && waiting.forEach((go) => go()));
  logger.info('Hello ' + name);
  progress(1, 2);
  return name;
};`;

test("the console's routes serve its files, the catalog, and an admin's own logs", async () => {
  const dir = makeProject(
    skill('talks', TALKS, { ...PURE, isolation: 'shared', owner: 'support-team', group: 'support' }),
    skill('outer', "module.exports = (input, { invoke }) => invoke('inner', {});", {
      ...PURE,
      dependencies: ['inner'],
    }),
    skill(
      'inner',
      "module.exports = (input, { logger }) => { logger.warn('From inside'); throw Object.assign(new Error('No'), { retryable: false }); };",
      PURE,
    ),
    { 'skillyard.yaml': 'roles: { member: { allow: [talks] } }' },
  );
  const { open, send, tokenFor, runtime } = await serve(dir);
  const [admin, member] = [await tokenFor('platform-team', ['admin']), await tokenFor('support-team', ['member'])];

  const page = await send(undefined, 'GET', '/');
  const policy = page.headers.get('content-security-policy');
  expect(policy).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  expect(policy).not.toMatch(/unsafe|\*|https?:/);
  const files = [...page.text.matchAll(/(?:src|href)="([^"]+)"/g)].map(([, path]) => path);
  expect(files).toHaveLength(3);
  for (const file of files) expect((await send(undefined, 'GET', `/${file}`)).status, file).toBe(200);
  expect((await open(undefined, 'GET', '/', undefined, { 'if-none-match': page.headers.get('etag') })).status).toBe(
    304,
  );
  for (const name of ['..%2Fyard.js', 'constructor'])
    expect((await send(undefined, 'GET', `/console/${name}`)).status).toBe(404);

  expect((await send(member, 'GET', '/v1/catalog')).body.items).toMatchObject([
    { id: 'talks', owner: 'support-team', group: 'support', kind: 'code' },
  ]);
  expect((await send(admin, 'GET', '/v1/catalog?id=inner')).body.items).toMatchObject([{ id: 'inner' }]);

  const stream = async (token, id, input) => {
    const text = await (await open(token, 'POST', `/v1/skills/${id}/stream`, { input })).text();
    return text
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
  };
  // Neither call goes on until both are in the one process.
  const both = await Promise.all([stream(admin, 'talks', { name: 'one' }), stream(member, 'talks', { name: 'two' })]);
  const progress = { progress: { done: 1, total: 2 } };
  expect(both).toMatchObject([
    [{ log: { level: 'info', message: 'Hello one' } }, progress, { result: { ok: true, output: 'one' } }],
    [progress, { result: { ok: true, output: 'two' } }],
  ]);

  const nested = await stream(admin, 'outer', {});
  expect(nested[0]).toMatchObject({ log: { skill: 'inner', message: 'From inside' } });
  expect(nested.at(-1)).toMatchObject({ result: { ok: false, error: { code: 'SKILL_EXECUTION_FAILED' } } });
  expect((await runtime.calls.get(OPERATOR, nested.at(-1).result.call_id)).caller).toBe('platform-team');
  expect(await send(member, 'POST', '/v1/skills/outer/stream', {})).toMatchObject({
    status: 404,
    body: { error: { code: 'SKILL_NOT_FOUND' } },
  });
});
